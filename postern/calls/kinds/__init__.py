"""The kinds of call. Each builds its exact request, asks policy about it and carries it out."""
