"""Links a program's ops, walks them on shapes and adds up their costs. It names no op type."""
