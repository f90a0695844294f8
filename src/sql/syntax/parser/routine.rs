//! CREATE, ALTER and DROP, and the definitions that only a dictionary holds.

use super::Parser;
use crate::error::Result;
use crate::sql::lexer::Symbol;
use crate::sql::syntax::{
    Body, CreateDatabase, CreateView, Definition, FunctionDefinition, Implementation, ParameterDefinition,
    ProcedureDefinition, TriggerDefinition, TriggerEvent, TriggerTiming,
};

const TIMINGS: [(&str, TriggerTiming); 5] = [
    ("BEFORE", TriggerTiming::Before),
    ("INSTEAD OF", TriggerTiming::InsteadOf),
    ("AFTER", TriggerTiming::After),
    ("CONFLICT ON", TriggerTiming::Conflict),
    ("CONFLICT", TriggerTiming::Conflict),
];
const TABLE_EVENTS: [(&str, TriggerEvent); 3] =
    [("INSERT", TriggerEvent::Insert), ("UPDATE", TriggerEvent::Update), ("DELETE", TriggerEvent::Delete)];
const DATABASE_EVENTS: [(&str, TriggerEvent); 4] = [
    ("OPEN_TABLE", TriggerEvent::OpenTable),
    ("CLOSE_TABLE", TriggerEvent::CloseTable),
    ("CONNECT", TriggerEvent::Connect),
    ("DISCONNECT", TriggerEvent::Disconnect),
];

/// It begins after its phrase.
type Reader<'t> = (&'static str, fn(&mut Parser<'t>) -> Result<Definition>);

impl<'t> Parser<'t> {
    const CREATED: [Reader<'t>; 11] = [
        ("TABLE", Self::create_table),
        ("INDEX", |parser| parser.create_index(false, false)),
        ("UNIQUE INDEX", |parser| parser.create_index(false, true)),
        ("ONLINE INDEX", |parser| parser.create_index(true, false)),
        ("ONLINE UNIQUE INDEX", |parser| parser.create_index(true, true)),
        ("VIEW", Self::create_view),
        ("PROCEDURE", |parser| parser.procedure(false)),
        ("FUNCTION", |parser| parser.function(false)),
        ("TRIGGER", |parser| parser.trigger(false)),
        ("PACKAGE", Self::create_package),
        ("DATABASE", Self::create_database),
    ];
    const ALTERED: [Reader<'t>; 6] = [
        ("TABLE", |parser| parser.alter_table(false)),
        ("ONLINE TABLE", |parser| parser.alter_table(true)),
        ("ONLINE_WITH_TRANSITION TABLE", |parser| parser.alter_table(true)),
        ("PROCEDURE", |parser| parser.procedure(true)),
        ("FUNCTION", |parser| parser.function(true)),
        ("TRIGGER", |parser| parser.trigger(true)),
    ];
    const DROPPED: [Reader<'t>; 7] = [
        ("TABLE", Self::drop_table),
        ("INDEX", Self::drop_index),
        ("VIEW", |parser| parser.name().map(Definition::DropView)),
        ("PROCEDURE", |parser| parser.name().map(Definition::DropProcedure)),
        ("FUNCTION", |parser| parser.qualified_name().map(Definition::DropFunction)),
        ("TRIGGER", |parser| parser.qualified_name().map(Definition::DropTrigger)),
        ("PACKAGE", |parser| parser.name().map(Definition::DropPackage)),
    ];

    pub(super) fn create(&mut self) -> Result<Box<Definition>> {
        self.require_choice(&Self::CREATED)?(self).map(Box::new)
    }

    pub(super) fn alter(&mut self) -> Result<Box<Definition>> {
        self.require_choice(&Self::ALTERED)?(self).map(Box::new)
    }

    pub(super) fn drop_object(&mut self) -> Result<Box<Definition>> {
        self.require_choice(&Self::DROPPED)?(self).map(Box::new)
    }

    fn create_view(&mut self) -> Result<Definition> {
        let name = self.name()?;
        self.require_phrase("AS")?;
        let start = self.token.start;
        let query = *self.stored(Self::query)?;
        Ok(Definition::CreateView(CreateView { name, query, text: self.text_since(start) }))
    }

    fn create_package(&mut self) -> Result<Definition> {
        Ok(Definition::CreatePackage { name: self.name()?, description: self.after("DESCRIPTION", Self::string)? })
    }

    fn create_database(&mut self) -> Result<Definition> {
        let mut database =
            CreateDatabase { path: self.name()?, password: None, description: None, is_encrypted: false };
        loop {
            if let Some(password) = self.after("PASSWORD", Self::string)? {
                database.password = Some(password);
            } else if let Some(description) = self.after("DESCRIPTION", Self::string)? {
                database.description = Some(description);
            } else if self.take_phrase("ENCRYPT")? {
                database.is_encrypted |= self.require_choice(&[("TRUE", true), ("FALSE", false)])?;
            } else if self.take_phrase("ENCRYPTIONTYPE")? {
                self.require_choice(&[("AES128", ()), ("AES256", ()), ("RC4", ())])?;
            } else if self.after("DDPASSWORD", Self::string)?.is_some() {
                database.is_encrypted = true;
            } else {
                return Ok(Definition::CreateDatabase(database));
            }
        }
    }

    fn body(&mut self) -> Result<Body> {
        self.require_phrase("BEGIN")?;
        let start = self.previous_end;
        // A definition in a body costs the parser more stack than a plain block does.
        let statements = self.below(1, |parser| parser.stored(Self::block))?;
        let text = self.text[start..self.token.start].trim().to_owned();
        self.require_phrase("END").map(|()| Body { statements, text })
    }

    fn implementation(&mut self) -> Result<Implementation> {
        let Some(function) = self.after("FUNCTION", Self::name)? else {
            return self.body().map(Implementation::Script);
        };
        self.require_phrase("IN")?;
        let is_assembly = self.require_choice(&[("LIBRARY", false), ("COMLIBRARY", true), ("ASSEMBLY", true)])?;
        Ok(Implementation::External { function, library: self.name_or_string()?, is_assembly })
    }

    pub(super) fn parameter_definition(&mut self) -> Result<ParameterDefinition> {
        Ok(ParameterDefinition { name: self.name()?, data_type: self.type_name()? })
    }

    fn procedure(&mut self, is_altered: bool) -> Result<Definition> {
        let name = self.name()?;
        let (mut inputs, mut outputs, mut varying_count) = (Vec::new(), Vec::new(), 0);
        self.signature(|parser| {
            if parser.take_phrase("CURSOR")? {
                varying_count += 1;
                return parser.require_phrase("VARYING OUTPUT");
            }
            let parameter = parser.parameter_definition()?;
            if parser.take_phrase("OUTPUT")? { &mut outputs } else { &mut inputs }.push(parameter);
            Ok(())
        })?;
        let has_varying_output = varying_count > 0;
        if has_varying_output && varying_count + outputs.len() > 1 {
            return Err(self.refusal("CURSOR VARYING OUTPUT must be the only output"));
        }
        let implementation = self.implementation()?;
        let procedure = ProcedureDefinition { is_altered, name, inputs, outputs, has_varying_output, implementation };
        Ok(Definition::Procedure(procedure))
    }

    fn function(&mut self, is_altered: bool) -> Result<Definition> {
        let name = self.qualified_name()?;
        let new_name = if is_altered && !self.is_at(Symbol::Open) { Some(self.qualified_name()?) } else { None };
        let parameters = self.signature(Self::parameter_definition)?;
        let keeps_type = is_altered && (self.take_phrase("RETURNS NULL")? || !self.is_at_phrase("RETURNS"));
        let returns = match keeps_type {
            true => None,
            false => Some(self.require_phrase("RETURNS").and_then(|()| self.type_name())?),
        };
        let description = self.after("DESCRIPTION", Self::string)?;
        let body = self.body()?;
        Ok(Definition::Function(FunctionDefinition {
            is_altered,
            name,
            new_name,
            parameters,
            returns,
            description,
            body,
        }))
    }

    fn trigger(&mut self, is_altered: bool) -> Result<Definition> {
        let name = self.name()?;
        self.require_phrase("ON")?;
        let table = if self.take_phrase("DATABASE")? { None } else { Some(self.name()?) };
        let mut trigger = TriggerDefinition {
            is_altered,
            name,
            timing: self.require_choice(&TIMINGS)?,
            event: self.require_choice(if table.is_some() { &TABLE_EVENTS[..] } else { &DATABASE_EVENTS })?,
            table,
            implementation: self.implementation()?,
            has_values: true,
            has_memos: true,
            has_transaction: true,
            priority: None,
        };
        loop {
            if self.take_phrase("NO VALUES")? {
                trigger.has_values = false;
            } else if self.take_phrase("NO MEMOS")? {
                trigger.has_memos = false;
            } else if self.take_phrase("NO TRANSACTION")? {
                trigger.has_transaction = false;
            } else if let Some(priority) = self.after("PRIORITY", Self::whole_number)? {
                trigger.priority = Some(priority);
            } else {
                return Ok(Definition::Trigger(trigger));
            }
        }
    }
}
