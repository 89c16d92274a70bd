"""The built-in scenarios. All but `tag_guided` follow mpe2 step for step."""
