"""Between Arrow columns and what users hold: Python values, pandas frames and text. All of it works by column."""
