//! Parsed text with the plans of its queries, and a connection's cache of the dictionary's programs.

use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::Execution;
use super::routines::{StoredFunction, StoredProcedure};
use super::tables::KnownTable;
use crate::codes::AE_NOT_IMPLEMENTED;
use crate::dictionary::{Container, Dictionary, Object, Trigger, kind};
use crate::error::{Error, Result};
use crate::fail;
use crate::sql::codes::BAD_VIEW;
use crate::sql::query::{CachedPlan, View};
use crate::sql::syntax::{self, Statement};

pub struct Program {
    pub(super) statements: Vec<Statement>,
    /// One for each marker, from left to right: its name, unless it is a `?`.
    pub parameters: Vec<Option<String>>,
    pub(super) shows_plan: bool,
    /// Kept only for SHOW PLAN, which repeats it.
    pub(super) text: String,
    pub(super) plans: Plans,
}

/// By the address and size of a part of the syntax tree, which never moves or changes.
#[derive(Clone, Default)]
pub struct Plans(Option<Arc<Mutex<PlansByPart>>>);

type PlansByPart = FxHashMap<(usize, usize), Arc<CachedPlan>>;

impl Plans {
    /// Unlike the default, which costs no allocation, its clones share their plans.
    fn shared() -> Self {
        Self(Some(Arc::default()))
    }

    pub fn of<T>(&mut self, part: &T) -> Arc<CachedPlan> {
        self.0
            .get_or_insert_default()
            .lock()
            .entry((std::ptr::from_ref(part).addr(), size_of::<T>()))
            .or_default()
            .clone()
    }
}

impl Program {
    pub fn parse(text: &str) -> Result<Self> {
        let syntax::Script { statements, parameters, shows_plan } = syntax::parse(text)?;
        let text = if shows_plan { text.to_owned() } else { String::new() };
        Ok(Self { statements, parameters, shows_plan, text, plans: Plans::shared() })
    }

    pub(super) fn parse_body(text: &str) -> Result<Self> {
        let statements = syntax::parse_body(text)?;
        Ok(Self { statements, parameters: Vec::new(), shows_plan: false, text: String::new(), plans: Plans::shared() })
    }
}

type Named<T> = FxHashMap<String, Arc<T>>;

/// Of one state of the dictionary.
#[derive(Default)]
pub struct Programs {
    dictionary: Option<Arc<Dictionary>>,
    views: Named<View>,
    procedures: Named<StoredProcedure>,
    functions: Named<StoredFunction>,
    /// By their table and text, since a statement keeps the triggers with which it began.
    triggers: Named<Program>,
    /// The latest last.
    pub(super) known_tables: Vec<KnownTable>,
}

impl Execution<'_> {
    pub(super) fn programs(&mut self) -> Result<&mut Programs> {
        let dictionary = self.host.dictionary_site().map(|site| site.dictionary()).transpose()?;
        let programs = &mut self.host.state_mut().programs;
        if programs.dictionary.as_ref().map(Arc::as_ptr) != dictionary.as_ref().map(Arc::as_ptr) {
            *programs = Programs { dictionary, ..Programs::default() };
        }
        Ok(programs)
    }

    fn stored<T>(
        &mut self,
        (kind, name): (&str, &str),
        cache: fn(&mut Programs) -> &mut Named<T>,
        compile: fn(&Object) -> Result<T>,
    ) -> Result<Option<Arc<T>>> {
        let programs = self.programs()?;
        if let Some(known) = cache(programs).get(name) {
            return Ok(Some(known.clone()));
        }
        let Some(object) = programs.dictionary.as_ref().and_then(|it| it.find(kind, name)) else { return Ok(None) };
        let compiled = compile(object).map_err(|error| error.within(format_args!("the definition of \"{name}\"")));
        let compiled = Arc::new(compiled?);
        cache(programs).insert(name.to_owned(), compiled.clone());
        Ok(Some(compiled))
    }

    pub(in crate::sql) fn view(&mut self, name: &str) -> Result<Option<Arc<View>>> {
        let compile = |object: &Object| match syntax::parse_query(&object.text("sql")) {
            Ok(query) => Ok(View { query, columns: Vec::new() }),
            Err(error) => Err(Error { code: BAD_VIEW, ..error }),
        };
        self.stored((kind::VIEW, name), |programs| &mut programs.views, compile)
    }

    pub(super) fn procedure(&mut self, name: &str) -> Result<Option<Arc<StoredProcedure>>> {
        self.stored((kind::PROCEDURE, name), |programs| &mut programs.procedures, StoredProcedure::read)
    }

    pub(in crate::sql) fn function(&mut self, name: &str) -> Result<Option<Arc<StoredFunction>>> {
        self.stored((kind::FUNCTION, name), |programs| &mut programs.functions, StoredFunction::read)
    }

    pub(in crate::sql) fn trigger_program(&mut self, trigger: &Trigger) -> Result<Arc<Program>> {
        if trigger.container != Container::Script {
            fail!(AE_NOT_IMPLEMENTED, "it is in {}, and only triggers in SQL can be run", trigger.script);
        }
        let (known, key) = (&mut self.programs()?.triggers, format!("{}::{}", trigger.table, trigger.script));
        if let Some(program) = known.get(&key) {
            return Ok(program.clone());
        }
        let program = Arc::new(Program::parse_body(&trigger.script)?);
        known.insert(key, program.clone());
        Ok(program)
    }
}
