"""Answers as people and programs read them: records, text, data frames and plots."""
