id: web
name: Web browsing
category: Web
summary: Read public web pages.
kind: web
auth: {type: none}
