{ The exports that Deuce adds to the Advantage Client Engine, for Delphi and Free Pascal.
  The Ads* functions stay in your own ACE unit. Each function returns 0 or an error code,
  and AdsGetLastError has the text. }
unit deuce;

{$IFDEF FPC}{$MODE DELPHI}{$ENDIF}

interface

const
{$IFDEF MSWINDOWS}
  {$IFDEF WIN64}
  DeuceLibrary = 'ace64.dll';
  {$ELSE}
  DeuceLibrary = 'ace32.dll';
  {$ENDIF}
{$ELSE}
  DeuceLibrary = 'libace.so';
{$ENDIF}

{ Starts delivering changes from this process. With nil, deuce.ini is sought and need not exist. }
function DeuceStartDaemon(IniPath: PAnsiChar): Cardinal;
  {$IFDEF MSWINDOWS}stdcall{$ELSE}cdecl{$ENDIF}; external DeuceLibrary name 'DeuceStartDaemon';

{ Returns when the daemon's threads have ended. Do not call it while a DLL is being unloaded. }
function DeuceStopDaemon: Cardinal;
  {$IFDEF MSWINDOWS}stdcall{$ELSE}cdecl{$ENDIF}; external DeuceLibrary name 'DeuceStopDaemon';

implementation

end.
