//! The system tables, and the procedures that describe a database.
#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::fs;

use super::support::Database;
use crate::support::exports::EXPORTS;
use crate::support::library::{Connection, c_text, call, get, last_error};
use crate::support::shared;

const ADS_LOCAL_SERVER: u16 = 1;

fn shop() -> Database {
    let shop = Database::with_dictionary();
    shop.run(
        "CREATE TABLE items (id AUTOINC, name CHAR(20) DEFAULT 'new' CONSTRAINT NOT NULL, cost MONEY, seen ROWVERSION,
                             CONSTRAINT by_id PRIMARY KEY (id));
         CREATE TABLE orders (item INTEGER, placed DATE);
         CREATE INDEX by_item ON orders (item);
         CREATE UNIQUE INDEX by_both ON orders (placed, item);
         EXECUTE PROCEDURE sp_CreateReferentialIntegrity('ordered', 'items', 'orders', 'by_item', 2, 1, '', '', '');
         CREATE VIEW names AS SELECT name FROM items;
         CREATE PROCEDURE place (item INTEGER, total NUMERIC(8,2) OUTPUT) BEGIN INSERT INTO __output VALUES (1); END;
         CREATE PACKAGE tools;
         CREATE FUNCTION tools.twice (n INTEGER) RETURNS INTEGER BEGIN RETURN n * 2; END;
         CREATE TRIGGER on_order ON orders AFTER INSERT BEGIN DECLARE n INTEGER; END PRIORITY 3;
         EXECUTE PROCEDURE sp_CreateUser('clerk', 'hunter2', 'At the till');
         EXECUTE PROCEDURE sp_CreateUser('boss', '', NULL);
         EXECUTE PROCEDURE sp_CreateGroup('sales', 'They sell');
         EXECUTE PROCEDURE sp_AddUserToGroup('clerk', 'sales');
         GRANT SELECT (name) ON items TO sales;
         GRANT SELECT ON names TO clerk WITH GRANT;
         EXECUTE PROCEDURE sp_CreatePublication('stock', 'What we have');
         EXECUTE PROCEDURE sp_CreateArticle('stock', 'items', 'items', 'id');
         EXECUTE PROCEDURE sp_CreateSubscription('north', 'stock', 'north.add', 'sender', 'hunter2');
         EXECUTE PROCEDURE sp_CreateLink('south', 'south.add', TRUE, FALSE, FALSE, 'reader', 'hunter2');",
    );
    shop
}

/// A column as [`Connection::columns`] writes it.
fn column(name: &str, kind: &str, size: &str) -> String {
    let kind = match kind {
        "CHARACTER" => format!("Char({size})"),
        "CICHARACTER" => format!("CIChar({size})"),
        "SHORTINT" => "Short".to_owned(),
        "BINARY" => "Blob".to_owned(),
        other => other.to_owned(),
    };
    format!("{name} {}", kind.to_uppercase())
}

fn columns_of(connection: &Connection, sql: &str) -> Vec<String> {
    let in_capitals =
        |column: &String| column.rsplit_once(' ').map(|(name, kind)| format!("{name} {}", kind.to_uppercase()));
    connection.columns(sql).iter().filter_map(in_capitals).collect()
}

fn lines_of(file: &str) -> Option<Vec<Vec<String>>> {
    let text = fs::read_to_string(shared()?.join("abi").join(file)).unwrap();
    Some(text.lines().skip(1).map(|line| line.split('\t').map(str::to_owned).collect()).collect())
}

#[test]
fn every_system_table_has_the_vendors_columns_and_shows_no_password() {
    let Some(lines) = lines_of("system-catalog.tsv") else { return };
    let (shop, mut tables) = (shop(), BTreeMap::<_, Vec<_>>::new());
    lines.iter().for_each(|line| tables.entry(&line[0]).or_default().push(column(&line[2], &line[3], &line[4])));
    assert_eq!(tables.len(), 31);
    for (table, columns) in tables {
        let sql = format!("SELECT * FROM {table}");
        assert_eq!(columns_of(&shop, &sql), columns, "{table}");
        let rows = shop.rows(&sql);
        assert!(!rows.is_empty() && !rows.concat().contains("hunter2"), "{table} has {rows:?}");
    }
}

#[test]
fn the_describing_procedures_have_the_vendors_forms() {
    let Some(lines) = lines_of("procedures.tsv") else { return };
    let (shop, mut count) = (shop(), 0);
    let listed = shop.rows("SELECT Name, Proc_Input FROM system.systemprocedures");
    assert!(listed.contains(&"sp_DeleteReplicationEntry|Subscription,CICHARACTER,200;EntryID,INTEGER;".to_owned()));
    let describes = |line: &&Vec<String>| {
        let others = ["sp_GetCatalogs", "sp_GetSchemas", "sp_GetTableTypes", "sp_GetTypeInfo", "sp_mgGetErrorLog"];
        line[1].contains("atalog,") || others.contains(&&*line[0])
    };
    for line in lines.iter().filter(describes) {
        let arguments = vec!["NULL"; line[1].split_terminator(';').count()].join(", ");
        let expected = line[2].split(';').map(|item| item.split(',').chain([""]).collect::<Vec<_>>());
        let expected: Vec<_> = expected.map(|parts| column(parts[0], parts[1], parts[2])).collect();
        assert_eq!(columns_of(&shop, &format!("EXECUTE PROCEDURE {}({arguments})", line[0])), expected, "{}", line[0]);
        count += 1;
    }
    assert_eq!(count, 21);
}

#[track_caller]
fn assert_rows(connection: &Connection, cases: &[(&str, &str)]) {
    for (sql, expected) in cases {
        assert_eq!(connection.rows(sql).join(" "), *expected, "{sql}");
    }
}

#[test]
fn the_system_tables_describe_each_object() {
    let shop = shop();
    assert_rows(
        &shop,
        &[
            ("SELECT Name, Table_Type, Table_Primary_Key FROM system.tables", "items|3|by_id orders|3|NULL"),
            (
                "SELECT Field_Num, Field_Type, Field_Length, Field_Can_Be_Null, Field_Default_Value FROM system.columns
                 WHERE Parent = 'ITEMS' AND Name LIKE 'NA%'",
                "2|4|20|false|new",
            ),
            (
                "SELECT Name, Index_File_Name, Index_Expression, Index_Options FROM system.indexes
                 WHERE Parent = 'orders' ORDER BY 1",
                "BY_BOTH|orders.adi|placed;item|3 BY_ITEM|orders.adi|item|2",
            ),
            ("SELECT Name, Parent FROM system.indexfiles", "items.adi|items orders.adi|orders"),
            ("SELECT * FROM system.relations", "ordered|items|BY_ID|orders|BY_ITEM|2|1|NULL|NULL"),
            ("SELECT Name, View_Stmt FROM system.views", "names|SELECT name FROM items"),
            ("SELECT Proc_Input, Proc_Output FROM system.storedprocedures", "item,INTEGER;|total,NUMERIC,8,2;"),
            (
                "SELECT Name, Package, [Return Type], [Input Parameters] FROM system.functions",
                "twice|tools|INTEGER|n INTEGER",
            ),
            (
                "SELECT Name, Trig_TableName, Trig_Event_Type, Trig_Trigger_Type, Trig_Priority FROM system.triggers",
                "on_order|orders|1|4|3",
            ),
            ("SELECT Name, Comment FROM system.users", "clerk|At the till boss|NULL"),
            ("SELECT Group_Name FROM system.usergroupmembers WHERE User_Name = 'clerk'", "DB:Public sales"),
            ("SELECT [Select], [Execute] FROM system.permissions WHERE Name = 'names' AND Grantee = 'clerk'", "2|NULL"),
            ("SELECT Grantee FROM system.permissions WHERE Parent = 'items' AND [Select] = 1", "sales"),
            ("SELECT Grantee FROM system.effectivepermissions WHERE Parent = 'items' AND [Select] = 1", "clerk sales"),
            ("SELECT Name, Link_UserName FROM system.links", "south|reader"),
            ("SELECT Name, Parent, Ident_Columns FROM system.publicationarticles", "items|stock|id;"),
            ("SELECT Target, Target_UserName, Paused FROM system.subscriptions", "north.add|sender|false"),
            ("SELECT Name, State, Pending FROM system.replicationstatus", "north|provisioned|0"),
        ],
    );
    shop.fails("SELECT * FROM system.nothing", 5190);
    shop.fails("UPDATE system.tables SET Comment = 'x'", 5072);
    shop.run("CREATE TABLE wanted (name CHAR(10)); INSERT INTO wanted VALUES ('orders')");
    assert_eq!(shop.row("SELECT t.Name FROM system.tables t JOIN wanted w ON t.Name = w.name"), "orders");
    Database::of_free_tables().fails("SELECT * FROM system.tables", 5125);
}

#[test]
fn a_user_sees_only_what_the_rights_allow() {
    let shop = shop();
    shop.run("EXECUTE PROCEDURE sp_ModifyDatabase('VERIFY_ACCESS_RIGHTS', 'TRUE')");
    let path = shop.path.display();
    let clerk =
        Connection(get!(AdsConnect60(c_text!(path), ADS_LOCAL_SERVER, c_text!("clerk"), c_text!("hunter2"), 0)));
    assert_rows(
        &clerk,
        &[
            ("SELECT Name, Table_Permission_Level FROM system.tables", "items|NULL"),
            ("SELECT Parent, Name, Field_Default_Value FROM system.columns", "items|name|NULL"),
            ("SELECT Name, Index_Expression FROM system.indexes", "BY_ID|NULL"),
            ("SELECT Name, View_Stmt FROM system.views", "names|NULL"),
            ("SELECT Name FROM system.users", "clerk"),
            ("SELECT Name FROM system.usergroups", "DB:Public sales"),
            ("SELECT DISTINCT Grantee FROM system.permissions", "clerk"),
            ("SELECT Log_In_Required FROM system.dictionary", "NULL"),
            (
                "SELECT TABLE_NAME, COLUMN_NAME FROM (EXECUTE PROCEDURE sp_GetColumns(NULL, NULL, NULL, NULL)) c",
                "items|name names|name",
            ),
            ("EXECUTE PROCEDURE sp_GetPrimaryKeys(NULL, NULL, NULL)", ""),
            ("EXECUTE PROCEDURE sp_GetExportedKeys(NULL, NULL, NULL)", ""),
            ("EXECUTE PROCEDURE sp_GetProcedures(NULL, NULL, NULL)", ""),
        ],
    );
    let hidden = "relations storedprocedures functions packages triggers links publications publicationarticles \
                  subscriptions replicationstatus";
    for table in hidden.split_whitespace() {
        assert_rows(&clerk, &[(&format!("SELECT * FROM system.{table}"), "")]);
    }
    clerk.fails("SELECT * FROM __north", 5054);
    for sql in [
        "SELECT * FROM ads_err",
        "EXECUTE PROCEDURE sp_mgGetErrorLog()",
        "EXECUTE PROCEDURE sp_DeleteReplicationEntry('north', 1)",
        "EXECUTE PROCEDURE sp_GetReplicationEntryDetails('north', 1, FALSE, FALSE)",
    ] {
        assert!(clerk.try_rows(sql).is_err_and(|failure| failure.text.contains("ADSSYS")), "{sql}");
    }
}

#[track_caller]
fn assert_output(connection: &Connection, cases: &[(&str, &str, &str)]) {
    for (call, columns, expected) in cases {
        assert_rows(
            connection,
            &[(&format!("SELECT {columns} FROM (EXECUTE PROCEDURE {call}) output_rows"), expected)],
        );
    }
}

#[test]
fn drivers_learn_tables_keys_and_procedures() {
    const KEY: &str = "PKTABLE_NAME, PKCOLUMN_NAME, FKTABLE_NAME, FKCOLUMN_NAME, UPDATE_RULE, DELETE_RULE";
    const TYPE: &str = "COLUMN_NAME, DATA_TYPE, TYPE_NAME, COLUMN_SIZE, BUFFER_LENGTH, NULLABLE, COLUMN_DEF";
    let shop = shop();
    shop.run("CREATE TABLE #notes (n INTEGER)");
    assert_output(
        &shop,
        &[
            ("sp_GetTables(NULL, NULL, NULL, 'TABLE;VIEW;LOCAL TEMPORARY')", "TABLE_NAME", "items orders names #notes"),
            ("sp_GetTables(NULL, NULL, 'US_RS', NULL)", "TABLE_CAT, TABLE_TYPE", "system|SYSTEM TABLE"),
            ("sp_GetTables('elsewhere.add', NULL, NULL, NULL)", "TABLE_NAME", ""),
            (
                "sp_GetColumns(NULL, NULL, 'item%', NULL)",
                TYPE,
                "id|4|AUTOINC|10|4|0|NULL name|1|CHAR|20|20|0|'new' cost|2|MONEY|22|24|1|NULL \
                 seen|-5|ROWVERSION|19|8|0|NULL",
            ),
            ("sp_GetColumns(NULL, NULL, '#%', NULL)", "COLUMN_NAME", "n"),
            ("sp_GetPrimaryKeys(NULL, NULL, 'items')", "COLUMN_NAME, KEY_SEQ, PK_NAME", "id|1|BY_ID"),
            ("sp_GetIndexInfo(NULL, NULL, 'orders', TRUE, TRUE)", "NON_UNIQUE, COLUMN_NAME", "false|placed false|item"),
            ("sp_GetImportedKeys(NULL, NULL, 'orders')", KEY, "items|id|orders|item|1|0"),
            ("sp_GetImportedKeys(NULL, NULL, 'items')", KEY, ""),
            ("sp_GetExportedKeys(NULL, NULL, 'items')", KEY, "items|id|orders|item|1|0"),
            ("sp_GetCrossReference(NULL, NULL, 'items', NULL, NULL, 'orders')", "KEY_SEQ", "1"),
            ("sp_GetForeignKeyColumns(NULL, NULL, NULL, 'ordered')", "NAME", "ordered"),
            ("sp_GetBestRowIdentifier(NULL, NULL, 'orders', 0, TRUE)", "COLUMN_NAME", "placed item"),
            ("sp_GetBestRowIdentifier(NULL, NULL, 'orders', 0, FALSE)", "COLUMN_NAME", ""),
            ("sp_GetVersionColumns(NULL, NULL, 'items')", "COLUMN_NAME", "seen"),
            ("sp_GetProcedures(NULL, NULL, 'p%')", "PROCEDURE_NAME, PROCEDURE_TYPE", "place|2"),
            ("sp_GetProcedureColumns(NULL, NULL, NULL, NULL)", "COLUMN_NAME, COLUMN_TYPE, SCALE", "item|1|0 total|4|2"),
        ],
    );
    let of_clerk = |call: &str, columns: &str| {
        shop.rows(&format!("SELECT {columns} FROM (EXECUTE PROCEDURE {call}) p WHERE GRANTEE = 'clerk'"))
    };
    assert_eq!(of_clerk("sp_GetTablePrivileges(NULL, NULL, NULL)", "TABLE_NAME, IS_GRANTABLE"), ["names|YES"]);
    assert_eq!(
        of_clerk("sp_GetColumnPrivileges(NULL, NULL, 'items', NULL)", "COLUMN_NAME, PRIVILEGE"),
        ["name|SELECT"]
    );
}

#[test]
fn every_listed_type_can_be_created_and_is_found_in_a_folder() {
    let folder = Database::of_free_tables();
    let types = folder.rows("SELECT TYPE_NAME, CREATE_PARAMS FROM (EXECUTE PROCEDURE sp_GetTypeInfo()) t");
    let types: Vec<_> = types.iter().filter_map(|row| row.split_once('|')).collect();
    let sized = |(name, parameters): &(&str, &str)| {
        format!("a_{name} {name}{}", if *parameters == "NULL" { "" } else { "(8)" })
    };
    folder.run(&format!("CREATE TABLE Every ({})", types.iter().map(sized).collect::<Vec<_>>().join(", ")));
    let names: Vec<_> = types.iter().map(|(name, _)| *name).collect();
    assert_eq!(names.len(), 25);
    assert_output(
        &folder,
        &[
            ("sp_GetTables(NULL, NULL, NULL, NULL)", "TABLE_NAME, TABLE_TYPE", "Every|TABLE"),
            ("sp_GetColumns(NULL, NULL, 'every', NULL)", "TYPE_NAME", &names.join(" ")),
        ],
    );
}
