"""What an author extends, and how it is found, checked and given its parameters."""
