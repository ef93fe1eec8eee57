"""Checks the machine code of an AMD build. docs/platforms.md explains the rules and the counts."""
