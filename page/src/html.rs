//! Writes the one file that holds the style, the script and the data.

use std::io::{self, Write};

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use flate2::Compression;
use flate2::write::GzEncoder;
use inlinegrind_text::is_control;
use serde::Serialize;
use serde_json::ser::Formatter;
use sha2::{Digest, Sha256};

use crate::data::Data;
use crate::script;

const STYLE: &str = include_str!("../web/page.css");

/// Higher levels take twice as long to save a few percent.
const COMPRESSION: Compression = Compression::new(4);

/// No text of the profile appears in the markup. It is all in the data, whose base64 cannot end an
/// element. The policy lets only this script and this style run, and allows no request.
pub(crate) fn write(data: &Data, out: &mut dyn Write) -> io::Result<()> {
    let mut packer = GzEncoder::new(Vec::new(), COMPRESSION);
    let mut json = Vec::new();
    data.serialize(&mut serde_json::Serializer::with_formatter(&mut json, VisibleControls))?;
    packer.write_all(&json)?;
    let data = BASE64.encode(packer.finish()?);
    let script = script::bundle();
    let [script_hash, style_hash] = [&script, STYLE].map(|it| BASE64.encode(Sha256::digest(it)));
    write!(
        out,
        r#"<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; base-uri 'none'; form-action 'none'; script-src 'sha256-{script_hash}'; style-src 'sha256-{style_hash}'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>callgrind-view</title>
<style>{STYLE}</style>
</head>
<body>
<p class="notice">Opening the profile. If this text stays, scripts are blocked or the file is cut short: save all of it, and open it from the disk.</p>
<script type="application/gzip" id="profile">{data}</script>
<script type="module">{script}</script>
</body>
</html>
"#
    )
}

/// Spells out the controls that JSON would pass on, as the terminal shows them. A browser would
/// obey a mark of direction, and show a name or a line of source backwards.
struct VisibleControls;

impl Formatter for VisibleControls {
    fn write_string_fragment<W: ?Sized + Write>(
        &mut self,
        out: &mut W,
        mut text: &str,
    ) -> io::Result<()> {
        while let Some((at, control)) = text.char_indices().find(|&(_, c)| is_control(c)) {
            // The first backslash is JSON's escape for the second.
            write!(out, "{}\\{}", &text[..at], control.escape_unicode())?;
            text = &text[at + control.len_utf8()..];
        }
        out.write_all(text.as_bytes())
    }
}
