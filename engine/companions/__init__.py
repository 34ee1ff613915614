"""The built-ins, one a file, named after it. They use only the public API: copy any of them."""
