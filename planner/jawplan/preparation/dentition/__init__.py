"""Finding the teeth, one by one."""
