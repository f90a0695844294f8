-- Copies the catalog of an Advantage data dictionary into free tables, for `deuce import --from-catalog`.
--
-- Run it on the old server as ADSSYS, since other users do not see every object, with ADT as the table type.
-- It writes deuce_dump_*.adt and .adm, normally beside the dictionary. Delete those before running it again.
-- It changes nothing else. It copies no password, unless one is part of a subscription's connection string.

-- The columns are named in order to leave out Encrypt_Table_Password.
SELECT Version_Major, Version_Minor, Default_Table_Path, Temp_Table_Path, Log_In_Required, Verify_Access_Rights,
       Encrypt_New_Table, Logins_Disabled, Logins_Disabled_msg, [Comment], User_Defined_Prop
  INTO deuce_dump_dictionary FROM system.dictionary;

SELECT * INTO deuce_dump_tables FROM system.tables;
SELECT * INTO deuce_dump_columns FROM system.columns;
SELECT * INTO deuce_dump_indexfiles FROM system.indexfiles;
SELECT * INTO deuce_dump_indexes FROM system.indexes;
SELECT * INTO deuce_dump_views FROM system.views;
SELECT * INTO deuce_dump_triggers FROM system.triggers;
SELECT * INTO deuce_dump_storedprocedures FROM system.storedprocedures;
SELECT * INTO deuce_dump_packages FROM system.packages;
SELECT * INTO deuce_dump_functions FROM system.functions;
SELECT * INTO deuce_dump_relations FROM system.relations;
SELECT * INTO deuce_dump_links FROM system.links;
SELECT * INTO deuce_dump_users FROM system.users;
SELECT * INTO deuce_dump_usergroups FROM system.usergroups;
SELECT * INTO deuce_dump_usergroupmembers FROM system.usergroupmembers;
SELECT * INTO deuce_dump_permissions FROM system.permissions;
SELECT * INTO deuce_dump_publications FROM system.publications;
SELECT * INTO deuce_dump_publicationarticles FROM system.publicationarticles;
SELECT * INTO deuce_dump_subscriptions FROM system.subscriptions;

-- Without this table the dump is incomplete.
SELECT 1 AS [Version] INTO deuce_dump_end FROM system.iota;
