//! Statements, cursors and the shell.
