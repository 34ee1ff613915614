"""The companions that `workbench new` starts from. They are copied, never imported."""
