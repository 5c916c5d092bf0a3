# What the GitHub App asks for, and nothing more. docs/bot.md shows how to register it.
# Replace both addresses with your server's.
name: bugsleuth
description: Label an issue `bug`, get one checked diagnosis.
url: https://bugsleuth.example.com
hook_attributes:
  url: https://bugsleuth.example.com/webhook
public: false

default_permissions:
  contents: read # fetch the code
  issues: write # read the report, write one comment, react to /diagnose
  metadata: read # ask whether a commenter has the triage role

default_events:
  - issues
  - issue_comment
  - public # look over the comments when a repository turns public
