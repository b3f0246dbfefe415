"""Files that `make generate` writes. Do not edit them."""
