{ A Delphi program's day: it publishes a table, hosts the daemon, writes, and reads the rows at the target.
  Floating-point traps are unmasked throughout, as Delphi leaves them. }
program replicate;

{$MODE DELPHI}
{$IFDEF MSWINDOWS}{$CALLING STDCALL}{$ELSE}{$CALLING CDECL}{$ENDIF}

uses
  Math, SysUtils, deuce;

type
  ADSHANDLE = NativeUInt;

const
  ADS_ADT = 3;
  ADS_ANSI = 1;
  ADS_PROPRIETARY_LOCKING = 1;
  ADS_IGNORERIGHTS = 2;
  ADS_IGNOREFILTERS = 2;
  ADS_SHARED = 4;
  ADS_TRIM = 3;
  RowCount = 50;
  PatienceMs = 60000;

function AdsDDCreate(Path: PAnsiChar; Encrypt: Word; Comment: PAnsiChar; out Connection: ADSHANDLE): Cardinal;
  external DeuceLibrary;
function AdsDisconnect(Connection: ADSHANDLE): Cardinal; external DeuceLibrary;
function AdsCreateTable(Connection: ADSHANDLE; Name, Alias: PAnsiChar; Kind, Chars, Locking, Rights, MemoSize: Word;
  Fields: PAnsiChar; out Table: ADSHANDLE): Cardinal; external DeuceLibrary;
function AdsOpenTable(Connection: ADSHANDLE; Name, Alias: PAnsiChar; Kind, Chars, Locking, Rights: Word;
  Options: Cardinal; out Table: ADSHANDLE): Cardinal; external DeuceLibrary;
function AdsCloseTable(Table: ADSHANDLE): Cardinal; external DeuceLibrary;
function AdsCreateSQLStatement(Connection: ADSHANDLE; out Statement: ADSHANDLE): Cardinal; external DeuceLibrary;
function AdsExecuteSQLDirect(Statement: ADSHANDLE; Text: PAnsiChar; out Cursor: ADSHANDLE): Cardinal;
  external DeuceLibrary;
function AdsAppendRecord(Table: ADSHANDLE): Cardinal; external DeuceLibrary;
function AdsWriteRecord(Table: ADSHANDLE): Cardinal; external DeuceLibrary;
function AdsGotoRecord(Table: ADSHANDLE; Number: Cardinal): Cardinal; external DeuceLibrary;
function AdsGetRecordCount(Table: ADSHANDLE; Filter: Word; out Count: Cardinal): Cardinal; external DeuceLibrary;
function AdsSetLong(Table: ADSHANDLE; Field: PAnsiChar; Value: Integer): Cardinal; external DeuceLibrary;
function AdsGetLong(Table: ADSHANDLE; Field: PAnsiChar; out Value: Integer): Cardinal; external DeuceLibrary;
function AdsSetDouble(Table: ADSHANDLE; Field: PAnsiChar; Value: Double): Cardinal; external DeuceLibrary;
function AdsGetDouble(Table: ADSHANDLE; Field: PAnsiChar; out Value: Double): Cardinal; external DeuceLibrary;
function AdsSetStringW(Table: ADSHANDLE; Field: PAnsiChar; Value: PWideChar; Length: Cardinal): Cardinal;
  external DeuceLibrary;
function AdsGetStringW(Table: ADSHANDLE; Field: PAnsiChar; Value: PWideChar; var Length: Cardinal;
  Trim: Word): Cardinal; external DeuceLibrary;
function AdsGetLastError(out Code: Cardinal; Text: PAnsiChar; var Length: Word): Cardinal; external DeuceLibrary;

procedure Expect(Holds: Boolean; const Failure: string);
begin
  if Holds then Exit;
  WriteLn(ErrOutput, Failure);
  Halt(1);
end;

procedure Check(Code: Cardinal);
var
  Text: array[0..1023] of AnsiChar;
  Length: Word;
begin
  if Code = 0 then Exit;
  Length := SizeOf(Text);
  AdsGetLastError(Code, Text, Length);
  Expect(False, Text);
end;

function DictionaryOf(const Site: string): string;
begin
  Result := ExpandFileName(Site + PathDelim + 'shop.add');
end;

function MakeSite(const Site: string; out Items: ADSHANDLE): ADSHANDLE;
begin
  MkDir(Site);
  Check(AdsDDCreate(PAnsiChar(DictionaryOf(Site)), 0, '', Result));
  Check(AdsCreateTable(Result, 'items', nil, ADS_ADT, ADS_ANSI, ADS_PROPRIETARY_LOCKING, ADS_IGNORERIGHTS, 0,
    'id,Integer;price,Double,2;name,NChar,20;', Items));
  Check(AdsCloseTable(Items));
  Check(AdsOpenTable(Result, 'items', nil, ADS_ADT, ADS_ANSI, ADS_PROPRIETARY_LOCKING, ADS_IGNORERIGHTS, ADS_SHARED,
    Items));
end;

procedure Execute(Connection: ADSHANDLE; const Call: string);
var
  Statement, Cursor: ADSHANDLE;
begin
  Check(AdsCreateSQLStatement(Connection, Statement));
  Check(AdsExecuteSQLDirect(Statement, PAnsiChar('EXECUTE PROCEDURE ' + Call), Cursor));
end;

function NameOf(Id: Integer): UnicodeString;
begin
  Result := UnicodeString(#$0416#$20AC) + WideChar($4E00 + Id);
end;

procedure WriteRow(Items: ADSHANDLE; Id: Integer);
begin
  Check(AdsAppendRecord(Items));
  { Converting either of these raises a trap, unless the library has masked it. }
  Expect(AdsSetDouble(Items, 'id', 1E300) <> 0, 'an integer field took 1E300');
  Expect(AdsSetDouble(Items, 'id', NaN) <> 0, 'an integer field took NaN');
  Check(AdsSetLong(Items, 'id', Id));
  Check(AdsSetDouble(Items, 'price', Id * 0.25));
  Check(AdsSetStringW(Items, 'name', PWideChar(NameOf(Id)), Length(NameOf(Id))));
  Check(AdsWriteRecord(Items));
end;

procedure AwaitRows(Items: ADSHANDLE);
var
  Count: Cardinal;
  Deadline: QWord;
begin
  Deadline := GetTickCount64 + PatienceMs;
  repeat
    Sleep(20);
    Check(AdsGetRecordCount(Items, ADS_IGNOREFILTERS, Count));
    Expect(GetTickCount64 < Deadline, Format('the target has %d rows', [Count]));
  until Count = RowCount;
end;

procedure VerifyRow(Items: ADSHANDLE; Id: Integer);
var
  Found: Integer;
  Price: Double;
  Name: array[0..31] of WideChar;
  Room: Cardinal;
begin
  Room := Length(Name);
  Check(AdsGotoRecord(Items, Id));
  Check(AdsGetLong(Items, 'id', Found));
  Check(AdsGetDouble(Items, 'price', Price));
  Check(AdsGetStringW(Items, 'name', Name, Room, ADS_TRIM));
  Expect((Found = Id) and (Price = Id * 0.25) and (UnicodeString(PWideChar(Name)) = NameOf(Id)),
    Format('row %d differs', [Id]));
end;

const
  DelphiMask = [exDenormalized, exUnderflow, exPrecision];

var
  Head, Branch, Sent, Received: ADSHANDLE;
  Id: Integer;
begin
  SetExceptionMask(DelphiMask);
  Head := MakeSite('head', Sent);
  Branch := MakeSite('branch', Received);
  Execute(Head, 'sp_CreatePublication(''stock'')');
  Execute(Head, 'sp_CreateArticle(''stock'', ''items'', ''items'', ''id'')');
  Execute(Head, Format('sp_CreateSubscription(''branch'', ''stock'', ''%s'', ''adssys'', '''')',
    [DictionaryOf('branch')]));

  Check(DeuceStartDaemon(nil));
  for Id := 1 to RowCount do WriteRow(Sent, Id);
  AwaitRows(Received);
  for Id := 1 to RowCount do VerifyRow(Received, Id);
  Check(DeuceStopDaemon);

  Check(AdsDisconnect(Head));
  Check(AdsDisconnect(Branch));
  Expect(GetExceptionMask = DelphiMask, 'the floating-point mask has changed');
  WriteLn(RowCount, ' rows verified');
end.
