"""The soft tissue that every engine works on."""
