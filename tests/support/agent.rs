//! A coding agent in a few lines of shell, and its preset.

use std::path::Path;

/// A script may use `connect`, `call TOOL [ARGUMENTS]`, which leaves its answer in `$answer`,
/// and `investigate`, which does all that a good agent does.
const PRELUDE: &str = r#"#!/bin/sh
server=$1 socket=$2 id=0 none='{}'
ask() {
  id=$((id + 1))
  printf '{"jsonrpc":"2.0","id":%s,"method":"%s","params":%s}\n' "$id" "$1" "$2" >&3
  read -r answer <&4
}
connect() {
  mkfifo "$HOME/in" "$HOME/out"
  "$server" mcp --connect "$socket" <"$HOME/in" >"$HOME/out" &
  exec 3>"$HOME/in" 4<"$HOME/out"
  ask initialize '{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"fake","version":"1"}}'
  echo '{"jsonrpc":"2.0","method":"notifications/initialized"}' >&3
}
call() { ask tools/call "{\"name\":\"$1\",\"arguments\":${2:-$none}}"; }
investigate() {
  connect
  call locate
  call read_file '{"path":"shop/discount.py"}'
}
"#;

/// Writes the agent into `folder`, and returns the value for `BUGSLEUTH_EXPLORER`.
pub fn fake_agent(folder: &Path, script: &str, more_preset: &str) -> String {
    let program = folder.join("fake.sh");
    let preset = folder.join("fake.toml");
    std::fs::write(&program, format!("{PRELUDE}{script}\n")).unwrap();
    // Read by the shell: a file just written cannot be executed while another test is forking.
    let arguments = format!("[{program:?}, '{{{{server}}}}', '{{{{socket}}}}']");
    let text = format!("command = '/bin/sh'\narguments = {arguments}\n{more_preset}");
    std::fs::write(&preset, text).unwrap();
    format!("agent:{}", preset.display())
}
