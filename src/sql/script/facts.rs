//! What functions and system variables tell of the connection.

use super::Execution;
use crate::codes::AE_NOT_IMPLEMENTED;
use crate::error::Result;
use crate::os::Os;
use crate::sql::functions::{Environment, Fact, Random};
use crate::sql::query::row_id;
use crate::sql::syntax::QualifiedName;
use crate::sql::types::{Formats, PARAMETER_LENGTH, SqlType, length_of};
use crate::value::Value;

pub fn text(text: Option<&str>) -> (Value, SqlType) {
    let sql_type = SqlType::varchar(0).with_length(text.map_or(0, length_of).max(PARAMETER_LENGTH));
    (text.map_or(Value::Null, |text| Value::Text(text.to_owned())), sql_type)
}

fn integer(number: Option<impl Into<i64>>) -> Value {
    number.map_or(Value::Null, |number| Value::Integer(number.into()))
}

impl Execution<'_> {
    pub(super) fn read_system_variable(&self, name: &QualifiedName) -> Result<(Value, SqlType)> {
        let (firing, whole) = (self.firing.last(), |number: Option<u32>| (integer(number), SqlType::INTEGER));
        Ok(match name.to_string().to_ascii_lowercase().as_str() {
            "conn.transactioncount" => whole(Some(self.host.program_depth())),
            "conn.isroot" => (Value::Logical(false), SqlType::LOGICAL),
            "stmt.updatecount" => whole(Some(self.update_count.min(i32::MAX as u64) as u32)),
            "stmt.trigrecno" => whole(firing.map(|firing| firing.number)),
            "stmt.trigrowid" => text(firing.and_then(|firing| firing.row_id.as_deref())),
            "stmt.trigname" => text(firing.map(|firing| &*firing.name)),
            "stmt.trigtablename" => text(firing.map(|firing| &*firing.table)),
            "stmt.trigeventtype" => whole(firing.map(|firing| firing.event as u32)),
            "stmt.trigtype" => whole(firing.map(|firing| firing.timing as u32)),
            _ => {
                return Err(name.at().error(
                    AE_NOT_IMPLEMENTED,
                    format!("::{name} is not among the system variables that Deuce implements"),
                ));
            }
        })
    }
}

impl Environment for Execution<'_> {
    fn os(&self) -> &dyn Os {
        &**self.host.os()
    }

    fn formats(&self) -> &Formats {
        &self.formats
    }

    fn fact(&self, fact: Fact) -> Result<Value> {
        let state = self.host.state();
        Ok(match fact {
            Fact::ApplicationId => Value::Text(state.application_id.clone()),
            Fact::Database => Value::Text(self.host.path().to_string_lossy().into_owned()),
            Fact::User => Value::Text(self.host.user().to_owned()),
            Fact::LastAutoIncOfConnection => integer(state.last_auto_inc),
            Fact::LastAutoIncOfStatement => {
                integer(self.frame.last_auto_inc.or(self.options.last_auto_inc.filter(|_| self.firing.is_empty())))
            }
            Fact::LastRowId => text(state.last_row.as_ref().map(|(path, number)| row_id(path, *number)).as_deref()).0,
            Fact::LastRowVersion => integer(state.last_row_version),
        })
    }

    fn random(&self) -> &Random {
        &self.host.state().random
    }
}

impl super::ConnectionState {
    pub fn application_id(&self) -> &str {
        &self.application_id
    }
}
