"""Slack mentions: one worker listens by Socket Mode and stores them, and agents read them by cursor."""
