"""`workbench setup`: writes an agent's instructions, hook and rules, and takes them out again."""
