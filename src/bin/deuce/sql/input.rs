//! Where one script ends and the next begins.

use ace::codes::DEUCE_SQL_ENDS_EARLY;
use ace::sql::lexer::{Kind, Lexer, Symbol, Token};
use ace::sql::syntax::codes::SCRIPT_ENDS_EARLY;
use ace::sql::syntax::{StatementKind, parse};

/// Up to the end or the first fault, which is left for the parser to report.
fn tokens(text: &str) -> impl Iterator<Item = Token<'_>> {
    let mut lexer = Lexer::new(text).ok();
    std::iter::from_fn(move || lexer.as_mut()?.next_token().ok()).take_while(|token| token.kind != Kind::End)
}

pub fn is_blank(text: &str) -> bool {
    let first = Lexer::new(text).and_then(|mut lexer| lexer.next_token());
    first.is_ok_and(|token| token.kind == Kind::End)
}

fn is_separator(text: &str, token: &Token) -> bool {
    let is_alone = |mut beside: std::str::Split<[char; 2]>, is_before: bool| {
        let rest_of_line = if is_before { beside.next_back() } else { beside.next() };
        rest_of_line.is_none_or(|rest| rest.trim().is_empty())
    };
    token.kind.is_keyword("GO")
        && is_alone(text[..token.start].split(['\r', '\n']), true)
        && is_alone(text[token.end..].split(['\r', '\n']), false)
}

/// The scripts between lines that hold only GO. Each has the number of its own first line, which is that of the GO.
pub fn batches(text: &str) -> Vec<(u32, &str)> {
    let (mut batches, mut start, mut line) = (Vec::new(), 0, 1);
    for separator in tokens(text).filter(|token| is_separator(text, token)) {
        batches.push((line, &text[start..separator.start]));
        (start, line) = (separator.end, separator.at.line);
    }
    batches.push((line, &text[start..]));
    batches.retain(|(_, batch)| !is_blank(batch));
    batches
}

fn opens_block(token: &Token) -> bool {
    ["BEGIN", "DECLARE", "IF", "TRY", "WHILE"].iter().any(|keyword| token.kind.is_keyword(keyword))
}

/// Whether what was typed should run now. Variables last for one script, so one that declares any waits for GO.
pub fn is_complete(text: &str) -> bool {
    let last = tokens(text).last();
    if last.as_ref().is_some_and(|token| is_separator(text, token) && is_blank(&text[token.end..])) {
        return true;
    }
    match parse(text) {
        Err(error) if matches!(error.code, DEUCE_SQL_ENDS_EARLY | SCRIPT_ENDS_EARLY) => false,
        // The rest of a faulty block must not run as statements of its own.
        Err(_) => text.trim_end().ends_with(';') && !tokens(text).any(|token| opens_block(&token)),
        Ok(script) => {
            last.is_some_and(|token| token.kind == Kind::Symbol(Symbol::Semicolon))
                && !script.statements.iter().any(|statement| matches!(statement.kind, StatementKind::Declare(_)))
        }
    }
}

/// By the words of the statements that take a password.
pub fn may_hold_password(text: &str) -> bool {
    let text = text.to_lowercase();
    ["password", "sp_createuser", "sp_createlink", "sp_createsubscription", "sp_testreplicationconnection"]
        .iter()
        .any(|word| text.contains(word))
}
