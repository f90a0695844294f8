//! The procedures that describe a database to drivers and tools.

use super::Body::Statement;
use super::Procedure;
use crate::sql::system::metadata::*;
use crate::sql::system::newest_errors;

/// The columns of its output go by its name.
macro_rules! describing {
    ($name:literal, $count:literal, $list:expr) => {
        ($name, &[$count], Statement(|execution, arguments| answer(execution, arguments, $name, $list)))
    };
}

pub(super) const PROCEDURES: &[Procedure] = &[
    describing!("sp_GetBestRowIdentifier", 5, row_identifier),
    describing!("sp_GetCatalogs", 0, catalogs),
    describing!("sp_GetColumnPrivileges", 4, column_privileges),
    describing!("sp_GetColumns", 4, columns),
    describing!("sp_GetCrossReference", 6, cross_reference),
    describing!("sp_GetExportedKeys", 3, exported_keys),
    describing!("sp_GetForeignKeyColumns", 4, foreign_key_columns),
    describing!("sp_GetImportedKeys", 3, imported_keys),
    describing!("sp_GetIndexInfo", 5, index_info),
    describing!("sp_GetPrimaryKeys", 3, primary_keys),
    describing!("sp_GetProcedureColumns", 4, procedure_columns),
    describing!("sp_GetProcedures", 3, procedures),
    describing!("sp_GetSchemas", 0, nothing),
    describing!("sp_GetSQLKeywords", 0, keywords),
    describing!("sp_GetTablePrivileges", 3, table_privileges),
    describing!("sp_GetTables", 4, tables),
    describing!("sp_GetTableTypes", 0, table_types),
    describing!("sp_GetTypeInfo", 0, type_info),
    describing!("sp_GetUDTs", 4, nothing),
    describing!("sp_GetVersionColumns", 3, version_columns),
    ("sp_mgGetErrorLog", &[0, 1, 2], Statement(newest_errors)),
];
