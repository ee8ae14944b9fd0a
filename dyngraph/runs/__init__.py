"""The folder of tables that a tracker's run leaves."""
