"""Leaves out of a tool's result what adds nothing to the conversation. It knows no client."""
