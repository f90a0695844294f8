//! What a vendor's dictionary holds, whether it was read from its files or from a dump of its `system.*` tables.
//!
//! Fields have the names of the vendor's columns, so a dump's rows decode into them. One with a default may be
//! NULL, is missing from older servers, or is known only from the files.

use serde::Deserialize;

#[derive(Default)]
pub struct Inventory {
    pub is_from_dump: bool,
    pub database: Database,
    pub tables: Vec<Table>,
    pub columns: Vec<Column>,
    pub index_files: Vec<IndexFile>,
    pub indexes: Vec<Index>,
    pub views: Vec<View>,
    pub triggers: Vec<Trigger>,
    pub procedures: Vec<Procedure>,
    pub packages: Vec<Named>,
    pub functions: Vec<Function>,
    pub relations: Vec<Relation>,
    pub links: Vec<Link>,
    pub users: Vec<User>,
    pub groups: Vec<Named>,
    pub members: Vec<Member>,
    pub permissions: Vec<Permission>,
    pub publications: Vec<Named>,
    pub articles: Vec<Article>,
    pub subscriptions: Vec<Subscription>,
    /// The highest that the files use. 0 for a dump.
    pub last_object_id: u32,
    /// What the files show to exist, but encipher.
    pub to_enter: Vec<String>,
    pub warnings: Vec<String>,
}

#[derive(Default, Deserialize)]
pub struct Database {
    #[serde(default)]
    pub version_major: u16,
    #[serde(default)]
    pub version_minor: u16,
    pub default_table_path: String,
    pub temp_table_path: String,
    pub log_in_required: bool,
    pub verify_access_rights: bool,
    #[serde(default)]
    pub encrypt_new_table: bool,
    #[serde(default)]
    pub logins_disabled: bool,
    pub logins_disabled_msg: String,
    #[serde(default)]
    pub triggers_disabled: bool,
    pub comment: String,
    pub user_defined_prop: Vec<u8>,
}

#[derive(Default, Deserialize)]
pub struct Table {
    pub name: String,
    #[serde(skip)]
    pub object_id: Option<u32>,
    #[serde(skip)]
    pub is_oem: Option<bool>,
    pub table_relative_path: String,
    pub table_type: u32,
    #[serde(default)]
    pub table_auto_create: bool,
    #[serde(default)]
    pub table_memo_block_size: u16,
    #[serde(default)]
    pub table_caching: u16,
    pub table_primary_key: String,
    pub table_default_index: String,
    #[serde(default)]
    pub table_encryption: bool,
    #[serde(default)]
    pub table_permission_level: u16,
    pub table_validation_expr: String,
    pub table_validation_msg: String,
    #[serde(default)]
    pub triggers_disabled: bool,
    #[serde(default)]
    pub table_trans_free: bool,
    pub comment: String,
    pub user_defined_prop: Vec<u8>,
}

#[derive(Default, Deserialize)]
pub struct Column {
    pub name: String,
    pub parent: String,
    pub field_num: u32,
    pub field_type: u16,
    pub field_min_value: String,
    pub field_max_value: String,
    pub field_can_be_null: Option<bool>,
    pub field_default_value: String,
    pub field_validation_msg: String,
    pub comment: String,
    #[serde(default)]
    pub user_defined_prop: Vec<u8>,
}

#[derive(Default, Deserialize)]
pub struct IndexFile {
    pub parent: String,
    /// In a dump it is absolute, as the old server saw it.
    pub index_file_path: String,
}

#[derive(Default, Deserialize)]
pub struct Index {
    pub name: String,
    pub parent: String,
    pub comment: String,
}

#[derive(Default, Deserialize)]
pub struct View {
    pub name: String,
    pub view_stmt: String,
    pub comment: String,
}

#[derive(Default, Deserialize)]
pub struct Trigger {
    pub name: String,
    /// Empty for a trigger of the database.
    pub trig_tablename: String,
    pub trig_event_type: u32,
    pub trig_trigger_type: u32,
    pub trig_container_type: u32,
    pub trig_container: String,
    pub trig_function_name: String,
    #[serde(default)]
    pub trig_priority: u32,
    pub trig_options: u32,
    pub triggers_disabled: Option<bool>,
    pub comment: String,
}

#[derive(Default, Deserialize)]
pub struct Procedure {
    pub name: String,
    pub proc_input: String,
    pub proc_output: String,
    pub proc_dll_name: String,
    pub proc_dll_function_name: String,
    pub proc_invoke_option: u32,
    pub sql_script: String,
    pub comment: String,
}

/// A package, group or publication.
#[derive(Default, Deserialize)]
pub struct Named {
    pub name: String,
    pub comment: String,
    #[serde(default)]
    pub user_defined_prop: Vec<u8>,
}

#[derive(Default, Deserialize)]
pub struct Function {
    pub name: String,
    pub package: String,
    pub return_type: String,
    pub input_parameters: String,
    pub implementation: String,
    pub comment: String,
}

#[derive(Default, Deserialize)]
pub struct Relation {
    pub name: String,
    pub ri_primary_table: String,
    pub ri_primary_index: String,
    pub ri_foreign_table: String,
    pub ri_foreign_index: String,
    pub ri_updaterule: u16,
    pub ri_deleterule: u16,
    pub ri_no_pkey_error: String,
    pub ri_cascade_error: String,
}

#[derive(Default, Deserialize)]
pub struct Link {
    pub name: String,
    pub link_path: String,
    #[serde(default)]
    pub link_options: u32,
    pub link_username: String,
}

#[derive(Default, Deserialize)]
pub struct User {
    pub name: String,
    #[serde(default)]
    pub logins_disabled: bool,
    pub comment: String,
    #[serde(default)]
    pub user_defined_prop: Vec<u8>,
}

#[derive(Deserialize)]
pub struct Member {
    pub user_name: String,
    pub group_name: String,
}

/// Each right is NULL where it has no meaning, 0, 1 when it is granted, or 2 when it may be passed on too.
#[derive(Deserialize)]
pub struct Permission {
    pub name: String,
    pub object_type: u16,
    pub parent: String,
    pub grantee: String,
    pub select: Option<u8>,
    pub update: Option<u8>,
    pub insert: Option<u8>,
    pub delete: Option<u8>,
    pub execute: Option<u8>,
    pub access: Option<u8>,
    pub inherit: Option<u8>,
    pub create: Option<u8>,
    pub alter: Option<u8>,
    pub drop: Option<u8>,
}

#[derive(Default, Deserialize)]
pub struct Article {
    /// That of its table.
    pub name: String,
    pub parent: String,
    pub ident_columns: String,
    pub filter: String,
    #[serde(default)]
    pub include_columns: String,
    #[serde(default)]
    pub exclude_columns: String,
    #[serde(default)]
    pub update_merge: bool,
    #[serde(default)]
    pub insert_merge: bool,
}

#[derive(Default, Deserialize)]
pub struct Subscription {
    pub name: String,
    pub publication: String,
    pub target: String,
    pub target_username: String,
    pub replication_queue: String,
    pub forward: bool,
    pub enabled: bool,
    #[serde(default)]
    pub paused: bool,
    #[serde(default)]
    pub options: u32,
    #[serde(default)]
    pub tls: bool,
    #[serde(default)]
    pub connection_string: String,
    pub comment: String,
    #[serde(default)]
    pub user_defined_prop: Vec<u8>,
}

impl Subscription {
    /// The vendor lists a queue among the tables.
    pub fn queue_table(&self) -> String {
        format!("__{}", self.name)
    }
}
