"""A user's own hook: `users_hook.py CLIENT guard` refuses what names the vault, and `redact` masks a secret."""

import json
import sys


def redacted(value):
    return json.loads(json.dumps(value).replace("marked_secret", "[redacted]"))


def in_claude_code(job, event):
    if job == "redact":
        answer = {"updatedToolOutput": redacted(event["tool_response"])}
    elif "vault" in json.dumps(event["tool_input"]):
        answer = {"permissionDecision": "deny", "permissionDecisionReason": "Guarded."}
    else:
        return {}
    return {"hookSpecificOutput": {"hookEventName": event["hook_event_name"]} | answer}


def in_copilot(job, event):
    if event["toolName"] not in ("view", "bash"):
        return {}
    if job == "redact":
        return {"modifiedResult": redacted(event["toolResult"])}
    if "vault" in json.dumps(event["toolArgs"]):
        return {"permissionDecision": "deny", "permissionDecisionReason": "Guarded."}
    return {}


client, job = sys.argv[1:]
print(json.dumps((in_copilot if client == "copilot" else in_claude_code)(job, json.load(sys.stdin))))
