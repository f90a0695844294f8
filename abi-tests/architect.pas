{ What the manual of Data Architect describes: it lists every kind of object with its properties, publishes a table,
  subscribes a branch, pauses, views the queue, deletes an entry, and processes the queues. }
program architect;

{$MODE DELPHI}
{$IFDEF MSWINDOWS}{$CALLING STDCALL}{$ELSE}{$CALLING CDECL}{$ENDIF}

uses
  SysUtils, deuce;

type
  ADSHANDLE = NativeUInt;
  TGetter = function(Dictionary: ADSHANDLE; Name: PAnsiChar; Id: Word; Value: Pointer; var Length: Word): Cardinal;
  TChildGetter = function(Dictionary: ADSHANDLE; Parent, Name: PAnsiChar; Id: Word; Value: Pointer;
    var Length: Word): Cardinal;

const
  ADS_DEFAULT = 0;
  ADS_ANSI = 1;
  ADS_PROPRIETARY_LOCKING = 1;
  ADS_IGNORERIGHTS = 2;
  ADS_TRIM = 3;
  ADS_SHARED = 4;
  AE_NO_OBJECT_FOUND = 5137;
  { Kinds of objects. }
  TABLE = 1; RELATION = 2; INDEX_FILE = 3; FIELD = 4; INDEX = 5; VIEW = 6; USER = 8; GROUP = 9; STORED_PROC = 10;
  LINK = 12; TRIGGER = 14; PUBLICATION = 15; ARTICLE = 16; SUBSCRIPTION = 17; STORED_FUNCTION = 18; PACKAGE = 19;
  { Properties. }
  COMMENT = 1; TABLE_PRIMARY_KEY = 202; FIELD_DEFAULT_VALUE = 300; INDEX_EXPRESSION = 401; RI_PRIMARY_TABLE = 501;
  VIEW_STMT = 700; PROC_INPUT = 800; INDEX_FILE_PATH = 900; LINK_USERNAME = 1302; TRIG_TABLENAME = 1408;
  ARTICLE_ID_COLUMNS = 1601; SUBSCR_TARGET = 1701; SUBSCR_PAUSED = 1709;

function AdsDDCreate(Path: PAnsiChar; Encrypt: Word; Comment: PAnsiChar; out Connection: ADSHANDLE): Cardinal;
  external DeuceLibrary;
function AdsDisconnect(Connection: ADSHANDLE): Cardinal; external DeuceLibrary;
function AdsGetLastError(out Code: Cardinal; Text: PAnsiChar; var Length: Word): Cardinal; external DeuceLibrary;
function AdsCreateSQLStatement(Connection: ADSHANDLE; out Statement: ADSHANDLE): Cardinal; external DeuceLibrary;
function AdsCloseSQLStatement(Statement: ADSHANDLE): Cardinal; external DeuceLibrary;
function AdsExecuteSQLDirect(Statement: ADSHANDLE; Text: PAnsiChar; out Cursor: ADSHANDLE): Cardinal;
  external DeuceLibrary;
function AdsOpenTable(Connection: ADSHANDLE; Name, Alias: PAnsiChar; Kind, Chars, Locking, Rights: Word;
  Options: Cardinal; out Table: ADSHANDLE): Cardinal; external DeuceLibrary;
function AdsCloseTable(Table: ADSHANDLE): Cardinal; external DeuceLibrary;
function AdsGotoTop(Table: ADSHANDLE): Cardinal; external DeuceLibrary;
function AdsSkip(Table: ADSHANDLE; Count: Integer): Cardinal; external DeuceLibrary;
function AdsAtEOF(Table: ADSHANDLE; out AtEnd: Word): Cardinal; external DeuceLibrary;
function AdsGetField(Table: ADSHANDLE; Field, Value: PAnsiChar; var Length: Cardinal; Trim: Word): Cardinal;
  external DeuceLibrary;
function AdsDDFindFirstObject(Dictionary: ADSHANDLE; Kind: Word; Parent, Name: PAnsiChar; var Length: Word;
  out Search: ADSHANDLE): Cardinal; external DeuceLibrary;
function AdsDDFindNextObject(Dictionary, Search: ADSHANDLE; Name: PAnsiChar; var Length: Word): Cardinal;
  external DeuceLibrary;
function AdsDDFindClose(Dictionary, Search: ADSHANDLE): Cardinal; external DeuceLibrary;
function AdsDDGetDatabaseProperty(Dictionary: ADSHANDLE; Id: Word; Value: Pointer; var Length: Word): Cardinal;
  external DeuceLibrary;
function AdsDDGetTableProperty(Dictionary: ADSHANDLE; Name: PAnsiChar; Id: Word; Value: Pointer;
  var Length: Word): Cardinal; external DeuceLibrary;
function AdsDDGetRefIntegrityProperty(Dictionary: ADSHANDLE; Name: PAnsiChar; Id: Word; Value: Pointer;
  var Length: Word): Cardinal; external DeuceLibrary;
function AdsDDGetViewProperty(Dictionary: ADSHANDLE; Name: PAnsiChar; Id: Word; Value: Pointer;
  var Length: Word): Cardinal; external DeuceLibrary;
function AdsDDGetProcedureProperty(Dictionary: ADSHANDLE; Name: PAnsiChar; Id: Word; Value: Pointer;
  var Length: Word): Cardinal; external DeuceLibrary;
function AdsDDGetTriggerProperty(Dictionary: ADSHANDLE; Name: PAnsiChar; Id: Word; Value: Pointer;
  var Length: Word): Cardinal; external DeuceLibrary;
function AdsDDGetUserProperty(Dictionary: ADSHANDLE; Name: PAnsiChar; Id: Word; Value: Pointer;
  var Length: Word): Cardinal; external DeuceLibrary;
function AdsDDGetUserGroupProperty(Dictionary: ADSHANDLE; Name: PAnsiChar; Id: Word; Value: Pointer;
  var Length: Word): Cardinal; external DeuceLibrary;
function AdsDDGetLinkProperty(Dictionary: ADSHANDLE; Name: PAnsiChar; Id: Word; Value: Pointer;
  var Length: Word): Cardinal; external DeuceLibrary;
function AdsDDGetPublicationProperty(Dictionary: ADSHANDLE; Name: PAnsiChar; Id: Word; Value: Pointer;
  var Length: Word): Cardinal; external DeuceLibrary;
function AdsDDGetSubscriptionProperty(Dictionary: ADSHANDLE; Name: PAnsiChar; Id: Word; Value: Pointer;
  var Length: Word): Cardinal; external DeuceLibrary;
function AdsDDGetFieldProperty(Dictionary: ADSHANDLE; Parent, Name: PAnsiChar; Id: Word; Value: Pointer;
  var Length: Word): Cardinal; external DeuceLibrary;
function AdsDDGetIndexProperty(Dictionary: ADSHANDLE; Parent, Name: PAnsiChar; Id: Word; Value: Pointer;
  var Length: Word): Cardinal; external DeuceLibrary;
function AdsDDGetIndexFileProperty(Dictionary: ADSHANDLE; Parent, Name: PAnsiChar; Id: Word; Value: Pointer;
  var Length: Word): Cardinal; external DeuceLibrary;
function AdsDDGetArticleProperty(Dictionary: ADSHANDLE; Parent, Name: PAnsiChar; Id: Word; Value: Pointer;
  var Length: Word): Cardinal; external DeuceLibrary;
function AdsDDCreatePublication(Dictionary: ADSHANDLE; Name, Comment: PAnsiChar; Options: Cardinal): Cardinal;
  external DeuceLibrary;
function AdsDDCreateArticle(Dictionary: ADSHANDLE; Publication, Table, Identity, Filter: PAnsiChar;
  Options: Cardinal): Cardinal; external DeuceLibrary;
function AdsDDCreateSubscription(Dictionary: ADSHANDLE; Name, Publication, Target, User, Password, Queue: PAnsiChar;
  Forwards: Word; Comment: PAnsiChar; Options: Cardinal): Cardinal; external DeuceLibrary;
function AdsDDSetSubscriptionProperty(Dictionary: ADSHANDLE; Name: PAnsiChar; Id: Word; Value: Pointer;
  Length: Word): Cardinal; external DeuceLibrary;
function AdsDDDeleteSubscription(Dictionary: ADSHANDLE; Name: PAnsiChar): Cardinal; external DeuceLibrary;
function AdsDDDeletePublication(Dictionary: ADSHANDLE; Name: PAnsiChar): Cardinal; external DeuceLibrary;

{$CALLING DEFAULT}

var
  Head, Branch: ADSHANDLE;
  Buffer: array[0..1023] of AnsiChar;

procedure Fail(const Failure: string);
begin
  WriteLn(ErrOutput, Failure);
  Halt(1);
end;

procedure Expect(const Wanted, Found: string);
begin
  if Wanted <> Found then Fail(Format('"%s" was expected, not "%s"', [Wanted, Found]));
end;

procedure ExpectPart(const Part, Found: string);
begin
  if Pos(LowerCase(Part), LowerCase(Found)) = 0 then Fail(Format('"%s" is not in "%s"', [Part, Found]));
end;

procedure Check(Code: Cardinal);
var
  Room: Word;
begin
  if Code = 0 then Exit;
  Room := SizeOf(Buffer);
  AdsGetLastError(Code, Buffer, Room);
  Fail(Buffer);
end;

{ Each row is the fields with "|" between them, and is followed by a space. It closes the table. }
function RowsOf(Table: ADSHANDLE; const Fields: array of string): string;
var
  AtEnd: Word;
  Room: Cardinal;
  Place: Integer;
begin
  Result := '';
  Check(AdsGotoTop(Table));
  Check(AdsAtEOF(Table, AtEnd));
  while AtEnd = 0 do
  begin
    for Place := 0 to High(Fields) do
    begin
      Room := SizeOf(Buffer);
      Check(AdsGetField(Table, PAnsiChar(Fields[Place]), Buffer, Room, ADS_TRIM));
      if Place < High(Fields) then Result := Result + StrPas(Buffer) + '|' else Result := Result + StrPas(Buffer) + ' ';
    end;
    Check(AdsSkip(Table, 1));
    Check(AdsAtEOF(Table, AtEnd));
  end;
  Check(AdsCloseTable(Table));
end;

function Query(Connection: ADSHANDLE; const Text: string; const Fields: array of string): string;
var
  Statement, Cursor: ADSHANDLE;
begin
  Check(AdsCreateSQLStatement(Connection, Statement));
  Check(AdsExecuteSQLDirect(Statement, PAnsiChar(Text), Cursor));
  if Cursor = 0 then Result := '' else Result := RowsOf(Cursor, Fields);
  Check(AdsCloseSQLStatement(Statement));
end;

procedure Run(const Text: string);
begin
  Query(Head, Text, []);
end;

{ Each name is followed by a space. }
function Listed(Kind: Word; Parent: PAnsiChar): string;
var
  Search: ADSHANDLE;
  Room: Word;
  Code: Cardinal;
begin
  Result := '';
  Room := SizeOf(Buffer);
  Code := AdsDDFindFirstObject(Head, Kind, Parent, Buffer, Room, Search);
  while Code <> AE_NO_OBJECT_FOUND do
  begin
    Check(Code);
    Result := Result + StrPas(Buffer) + ' ';
    Room := SizeOf(Buffer);
    Code := AdsDDFindNextObject(Head, Search, Buffer, Room);
  end;
  if Result <> '' then Check(AdsDDFindClose(Head, Search));
end;

{ An object is in the tree, in its system table, and has this property. }
procedure Inspect(Kind: Word; const SystemTable, Name: string; Get: TGetter; Id: Word; const Part: string);
var
  Room: Word;
begin
  ExpectPart(Name + ' ', Listed(Kind, nil));
  ExpectPart(Name + ' ', Query(Head, 'SELECT * FROM system.' + SystemTable, ['Name']));
  if not Assigned(Get) then Exit;
  Room := SizeOf(Buffer);
  Check(Get(Head, PAnsiChar(Name), Id, @Buffer, Room));
  ExpectPart(Part, Buffer);
end;

procedure InspectChild(Kind: Word; const SystemTable, Parent, Name: string; Get: TChildGetter; Id: Word;
  const Part: string);
var
  Room: Word;
begin
  ExpectPart(Name + ' ', Listed(Kind, PAnsiChar(Parent)));
  ExpectPart(Parent + '|' + Name + ' ', Query(Head, 'SELECT * FROM system.' + SystemTable, ['Parent', 'Name']));
  Room := SizeOf(Buffer);
  Check(Get(Head, PAnsiChar(Parent), PAnsiChar(Name), Id, @Buffer, Room));
  ExpectPart(Part, Buffer);
end;

function DictionaryOf(const Site: string): string;
begin
  Result := ExpandFileName(Site + PathDelim + 'shop.add');
end;

function MakeSite(const Site: string): ADSHANDLE;
begin
  MkDir(Site);
  Check(AdsDDCreate(PAnsiChar(DictionaryOf(Site)), 0, 'A shop', Result));
  Query(Result, 'CREATE TABLE items (id INTEGER, name CHAR(20) DEFAULT ''new'', CONSTRAINT by_id PRIMARY KEY (id))',
    []);
end;

procedure MakeObjects;
begin
  Run('CREATE TABLE orders (item INTEGER); CREATE INDEX by_item ON orders (item)');
  Run('EXECUTE PROCEDURE sp_CreateReferentialIntegrity(''ordered'', ''items'', ''orders'', ''by_item'', 2, 2, NULL, ' +
    'NULL, NULL)');
  Run('CREATE VIEW names AS SELECT name FROM items');
  Run('CREATE PROCEDURE place (item INTEGER) BEGIN INSERT INTO orders VALUES (_item); END');
  Run('CREATE PACKAGE tools');
  Run('CREATE FUNCTION twice (n INTEGER) RETURNS INTEGER BEGIN RETURN n * 2; END');
  Run('CREATE TRIGGER on_order ON orders AFTER INSERT BEGIN DECLARE n INTEGER; n = 1; END');
  Run('EXECUTE PROCEDURE sp_CreateUser(''clerk'', NULL, ''At the till'')');
  Run('EXECUTE PROCEDURE sp_CreateGroup(''sales'', ''They sell'')');
  Run('EXECUTE PROCEDURE sp_AddUserToGroup(''clerk'', ''sales''); GRANT SELECT ON items TO sales');
  Run(Format('EXECUTE PROCEDURE sp_CreateLink(''north'', ''%s'', TRUE, TRUE, FALSE, ''adssys'', '''')',
    [DictionaryOf('branch')]));
  Check(AdsDDCreatePublication(Head, 'stock', 'What we have', ADS_DEFAULT));
  Check(AdsDDCreateArticle(Head, 'stock', 'items', 'id', nil, ADS_DEFAULT));
  Check(AdsDDCreateSubscription(Head, 'branch', 'stock', PAnsiChar(DictionaryOf('branch')), 'adssys', '', 'queue.adt',
    0, nil, ADS_DEFAULT));
end;

procedure BrowseTheTree;
var
  Room: Word;
begin
  Room := SizeOf(Buffer);
  Check(AdsDDGetDatabaseProperty(Head, COMMENT, @Buffer, Room));
  Expect('A shop', Buffer);
  Inspect(TABLE, 'tables', 'items', AdsDDGetTableProperty, TABLE_PRIMARY_KEY, 'by_id');
  InspectChild(FIELD, 'columns', 'items', 'name', AdsDDGetFieldProperty, FIELD_DEFAULT_VALUE, 'new');
  InspectChild(INDEX, 'indexes', 'orders', 'by_item', AdsDDGetIndexProperty, INDEX_EXPRESSION, 'item');
  InspectChild(INDEX_FILE, 'indexfiles', 'items', 'items.adi', AdsDDGetIndexFileProperty, INDEX_FILE_PATH, 'head');
  Inspect(RELATION, 'relations', 'ordered', AdsDDGetRefIntegrityProperty, RI_PRIMARY_TABLE, 'items');
  Inspect(VIEW, 'views', 'names', AdsDDGetViewProperty, VIEW_STMT, 'SELECT name');
  Inspect(STORED_PROC, 'storedprocedures', 'place', AdsDDGetProcedureProperty, PROC_INPUT, 'item,INTEGER');
  Inspect(PACKAGE, 'packages', 'tools', nil, 0, '');
  Inspect(STORED_FUNCTION, 'functions', 'twice', nil, 0, '');
  Expect('INTEGER ', Query(Head, 'SELECT * FROM system.functions', ['Return Type']));
  Inspect(TRIGGER, 'triggers', 'on_order', AdsDDGetTriggerProperty, TRIG_TABLENAME, 'orders');
  Inspect(USER, 'users', 'clerk', AdsDDGetUserProperty, COMMENT, 'At the till');
  Inspect(GROUP, 'usergroups', 'sales', AdsDDGetUserGroupProperty, COMMENT, 'They sell');
  Expect('1 ', Query(Head, 'SELECT * FROM system.effectivepermissions WHERE Name = ''items'' AND Grantee = ''clerk''',
    ['Select']));
  Inspect(LINK, 'links', 'north', AdsDDGetLinkProperty, LINK_USERNAME, 'adssys');
  Inspect(PUBLICATION, 'publications', 'stock', AdsDDGetPublicationProperty, COMMENT, 'What we have');
  InspectChild(ARTICLE, 'publicationarticles', 'stock', 'items', AdsDDGetArticleProperty, ARTICLE_ID_COLUMNS, 'id');
  Inspect(SUBSCRIPTION, 'subscriptions', 'branch', AdsDDGetSubscriptionProperty, SUBSCR_TARGET, DictionaryOf('branch'));
end;

procedure SetPaused(IsPaused: Word);
begin
  Check(AdsDDSetSubscriptionProperty(Head, 'branch', SUBSCR_PAUSED, @IsPaused, SizeOf(IsPaused)));
end;

function ViewedQueue: string;
var
  Queue: ADSHANDLE;
begin
  Check(AdsOpenTable(Head, '__branch', nil, ADS_DEFAULT, ADS_ANSI, ADS_PROPRIETARY_LOCKING, ADS_IGNORERIGHTS,
    ADS_SHARED, Queue));
  Result := RowsOf(Queue, ['EntryID', 'TableName', 'RecordNumber', 'UpdateType']);
end;

procedure ManageTheQueue;
begin
  SetPaused(1);
  Run('INSERT INTO items VALUES (1, ''apple''); INSERT INTO items VALUES (2, ''pear'')');
  Run('UPDATE items SET name = ''plum'' WHERE id = 1; EXECUTE PROCEDURE sp_ProcessReplicationQueues(1)');
  Expect('1|items|1|1 2|items|2|1 3|items|1|2 ', ViewedQueue);
  ExpectPart('pear', Query(Head, 'EXECUTE PROCEDURE sp_GetReplicationEntryDetails(''branch'', 2, FALSE, FALSE)',
    ['InsertStmt']));
  Run('EXECUTE PROCEDURE sp_DeleteReplicationEntry(''branch'', 2)');
  Expect('1|items|1|1 3|items|1|2 ', ViewedQueue);
  ExpectPart('7600', Query(Head, 'EXECUTE PROCEDURE sp_mgGetErrorLog()', ['Err_Class']));
  SetPaused(0);
  Run('EXECUTE PROCEDURE sp_ProcessReplicationQueues(1)');
  Expect('', ViewedQueue);
  Expect('1|plum ', Query(Branch, 'SELECT * FROM items', ['id', 'name']));
  Check(AdsDDDeleteSubscription(Head, 'branch'));
  Check(AdsDDDeletePublication(Head, 'stock'));
  Expect('', Listed(SUBSCRIPTION, nil) + Listed(PUBLICATION, nil));
end;

begin
  Head := MakeSite('head');
  Branch := MakeSite('branch');
  MakeObjects;
  BrowseTheTree;
  ManageTheQueue;
  Check(AdsDisconnect(Head));
  Check(AdsDisconnect(Branch));
  WriteLn('objects and queue verified');
end.
