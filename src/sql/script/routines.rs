//! Stored procedures and functions: their form in the dictionary, and calls of them.

use std::sync::Arc;

use super::frame::Variable;
use super::{Execution, Frame, Output, Program, within};
use crate::codes::{AE_INVALID_OBJECT_NAME, AE_NOT_IMPLEMENTED};
use crate::dictionary::{Object, Rights, Securable, kind};
use crate::error::{Error, Result};
use crate::fail;
use crate::format::{Layout, TableFormat};
use crate::sql::change::columns::field_of;
use crate::sql::codes::{ARGUMENT_TRUNCATED, BAD_ARGUMENTS, BAD_FUNCTION, NO_FIXED_OUTPUT};
use crate::sql::syntax::{Name, ParameterDefinition, ProcedureCall, QualifiedName, TypeName};
use crate::sql::types::codes::{SQL_DATA_TRUNCATED, SQL_UNKNOWN_FUNCTION, SQL_WRONG_ARGUMENT};
use crate::sql::types::{SqlType, convert};
use crate::value::{CodePage, Value};

/// A list of parameters. A procedure's is stored as `name,CHAR,20;`, and a function's as `name CHAR(20), `.
pub struct Signature(pub Vec<ParameterDefinition>);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    Statement {
        is_last: bool,
    },
    /// For a cursor or a FROM clause. The output is then rows in memory.
    Rows,
}

pub struct StoredProcedure {
    inputs: Signature,
    outputs: Signature,
    has_varying_output: bool,
    program: Program,
}

pub struct StoredFunction {
    parameters: Signature,
    pub returns: TypeName,
    program: Program,
}

/// From `CHAR(20)` or `CHAR,20`.
fn read_type(text: &str) -> Result<TypeName> {
    let mut parts = text.split(['(', ',', ')']).map(str::trim).filter(|part| !part.is_empty());
    let name = Name::new(parts.next().unwrap_or_default());
    let mut number = || {
        let number = parts.next().map(str::parse).transpose();
        number.map_err(|_| Error::new(BAD_FUNCTION, format!("\"{text}\" is not a type")))
    };
    Ok(TypeName { name, size: number()?, decimals: number()? })
}

impl Signature {
    pub fn read(text: &str, is_function: bool) -> Result<Self> {
        let mut is_inside = false;
        let ends_item = |letter: char| {
            is_inside = (is_inside || letter == '(') && letter != ')';
            letter == ';' || (is_function && letter == ',' && !is_inside)
        };
        let items = text.split(ends_item).map(str::trim).filter(|item| !item.is_empty()).map(|item| {
            let (name, rest) = item.split_once(if is_function { ' ' } else { ',' }).unwrap_or((item, ""));
            Ok(ParameterDefinition { name: Name::new(name.trim()), data_type: read_type(rest)? })
        });
        items.collect::<Result<_>>().map(Self)
    }

    pub fn type_text(data_type: &TypeName) -> String {
        let numbers: Vec<_> = data_type.size.iter().chain(&data_type.decimals).map(u32::to_string).collect();
        let name = data_type.name.text.to_ascii_uppercase();
        if numbers.is_empty() { name } else { format!("{name}({})", numbers.join(",")) }
    }

    /// Refuses parameters that could not be read back or used.
    pub fn stored_text(&self, is_function: bool, code_page: CodePage) -> Result<String> {
        self.layout(code_page)?;
        let items = self.0.iter().map(|ParameterDefinition { name, data_type }| {
            if name.text.contains([',', ';', '(', ')'])
                || name.text.trim() != name.text
                || (is_function && name.text.contains(' '))
            {
                return Err(name.at.error(AE_INVALID_OBJECT_NAME, format!("\"{name}\" cannot name a parameter")));
            }
            Variable::new(&name.text, data_type, code_page)?;
            let data_type = Self::type_text(data_type);
            Ok(match is_function {
                true => format!("{name} {data_type}"),
                false => format!("{name},{};", data_type.replace('(', ",").replace(')', "")),
            })
        });
        Ok(items.collect::<Result<Vec<_>>>()?.join(if is_function { ", " } else { "" }))
    }

    /// `None` without parameters.
    fn layout(&self, code_page: CodePage) -> Result<Option<Arc<Layout>>> {
        let fields = self.0.iter().map(|parameter| field_of(&parameter.name.text, &parameter.data_type, code_page));
        let layout = || Layout::of(fields.collect::<Result<_>>()?, code_page, TableFormat::Adt).map(Arc::new);
        (!self.0.is_empty()).then(layout).transpose()
    }
}

impl StoredProcedure {
    pub fn read(object: &Object) -> Result<Self> {
        let library = object.text("container");
        if !library.trim().is_empty() {
            fail!(AE_NOT_IMPLEMENTED, "it is in the library {library}, and only procedures in SQL can be run");
        }
        Ok(Self {
            inputs: Signature::read(&object.text("input"), false)?,
            outputs: Signature::read(&object.text("output"), false)?,
            has_varying_output: object.text("varying_output") == "true",
            program: Program::parse_body(&object.text("body"))?,
        })
    }
}

impl StoredFunction {
    pub fn read(object: &Object) -> Result<Self> {
        Ok(Self {
            parameters: Signature::read(&object.text("input"), true)?,
            returns: read_type(&object.text("return"))?,
            program: Program::parse_body(&object.text("body"))?,
        })
    }

    pub(super) fn result(&self, code_page: CodePage) -> Result<Variable> {
        Variable::new("the result", &self.returns, code_page)
    }
}

impl Execution<'_> {
    pub(super) fn run_call(&mut self, call: &ProcedureCall, is_last: bool) -> Result<()> {
        let arguments = self.evaluate(call, &call.arguments.iter().collect::<Vec<_>>())?;
        if let Some(output) = self.call(&call.name, arguments, Use::Statement { is_last })? {
            self.set_output(Some(output));
        }
        if !self.frame.wants_output {
            self.set_output(None);
        }
        Ok(())
    }

    pub(super) fn call(
        &mut self,
        name: &QualifiedName,
        arguments: Vec<(Value, SqlType)>,
        purpose: Use,
    ) -> Result<Option<Output>> {
        let Some(procedure) = self.procedure(&name.to_string())? else {
            let values: Vec<_> = arguments.iter().map(|(value, _)| value).collect();
            return Ok(crate::sql::dispatch_sp_builtin(self, &name.to_string(), &values)?.map(Output::Rows));
        };
        let own_name = name.to_string();
        self.require_use(Securable::Object(kind::PROCEDURE, &own_name), Rights::EXECUTE)?;
        if procedure.has_varying_output && purpose == Use::Rows {
            return Err(name
                .at()
                .error(NO_FIXED_OUTPUT, format!("the output of {name} varies, so it can only be executed")));
        }
        let is_followed = self.frame.is_followed || purpose != Use::Statement { is_last: true };
        let frame = self.procedure_frame(&procedure, arguments);
        let run = |execution: &mut Self| execution.run_nested(&procedure.program, Frame { is_followed, ..frame? });
        let frame = self.as_definer((kind::PROCEDURE, &own_name), run);
        let mut frame = frame.map_err(|error| within(format_args!("procedure \"{name}\""), error))?;
        self.frame.last_auto_inc = frame.last_auto_inc.or(self.frame.last_auto_inc);
        Ok(frame.take_table("__output").map(Output::Rows).or(frame.output))
    }

    fn procedure_frame(&mut self, procedure: &StoredProcedure, arguments: Vec<(Value, SqlType)>) -> Result<Frame> {
        let (inputs, code_page) = (&procedure.inputs.0, self.code_page());
        if arguments.len() != inputs.len() {
            fail!(BAD_ARGUMENTS, "the number of its arguments is {}, not {}", inputs.len(), arguments.len());
        }
        let mut frame = Frame::of(&procedure.program);
        frame.wants_output = procedure.has_varying_output && self.frame.wants_output;
        for (input, (value, from)) in inputs.iter().zip(arguments) {
            let mut variable = Variable::new(&format!("_{}", input.name), &input.data_type, code_page)?;
            variable.value = convert(value, &from, &variable.declared, &self.formats).map_err(|error| {
                let code = if error.code == SQL_DATA_TRUNCATED { ARGUMENT_TRUNCATED } else { BAD_ARGUMENTS };
                Error { code, ..error.within(format_args!("argument {}", input.name)) }
            })?;
            frame.variables.push(variable);
        }
        if let Some(layout) = procedure.inputs.layout(code_page)? {
            frame.add_table("__input", &layout, vec![frame.variables.iter().map(|it| it.value.clone()).collect()]);
        }
        if let Some(layout) = procedure.outputs.layout(code_page)? {
            frame.add_table("__output", &layout, Vec::new());
        }
        Ok(frame)
    }

    pub(super) fn run_function(&mut self, name: &QualifiedName, arguments: Vec<Value>) -> Result<Value> {
        let own_name = name.to_string();
        let function = self.function(&own_name)?;
        let function =
            function.ok_or_else(|| Error::new(SQL_UNKNOWN_FUNCTION, format!("function {name} was dropped")))?;
        let frame = self.function_frame(&function, arguments);
        let frame =
            self.as_definer((kind::FUNCTION, &own_name), |execution| execution.run_nested(&function.program, frame?));
        let frame = frame.map_err(|error| within(format_args!("function \"{name}\""), error))?;
        Ok(frame.result.map_or(Value::Null, |result| result.value))
    }

    fn function_frame(&mut self, function: &StoredFunction, arguments: Vec<Value>) -> Result<Frame> {
        let (parameters, code_page) = (&function.parameters.0, self.code_page());
        if arguments.len() != parameters.len() {
            fail!(SQL_WRONG_ARGUMENT, "the number of its arguments is {}, not {}", parameters.len(), arguments.len());
        }
        let mut frame = Frame { result: Some(function.result(code_page)?), ..Frame::of(&function.program) };
        for (parameter, value) in parameters.iter().zip(arguments) {
            let mut variable = Variable::new(&parameter.name.text, &parameter.data_type, code_page)?;
            let from = SqlType::of_value(&value);
            variable.assign(value, &from, &self.formats)?;
            frame.variables.push(variable);
        }
        Ok(frame)
    }
}
