//! Statements that change rows or definitions, and the triggers that they fire.
