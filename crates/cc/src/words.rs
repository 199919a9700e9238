//! Arguments in text, as in a response file and in clang's list of jobs.

use std::ffi::OsString;

#[cfg(unix)]
pub(crate) fn os_string(bytes: Vec<u8>) -> OsString {
    std::os::unix::ffi::OsStringExt::from_vec(bytes)
}

#[cfg(not(unix))]
pub(crate) fn os_string(bytes: Vec<u8>) -> OsString {
    String::from_utf8_lossy(&bytes).into_owned().into()
}

/// Takes the words up to the end of a line that is in no quotes, by LLVM's `TokenizeGNUCommandLine`.
pub(crate) fn take_line(text: &mut &[u8]) -> Vec<OsString> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<Vec<u8>>, None);
    while let Some(&byte) = text.split_off_first() {
        match (byte, quote) {
            (b'\\', _) => word.get_or_insert_default().extend(text.split_off_first()),
            (_, Some(open)) if byte == open => quote = None,
            (b'"' | b'\'', None) => (quote, word) = (Some(byte), Some(word.unwrap_or_default())),
            (b'\n', None) => break,
            (_, None) if byte.is_ascii_whitespace() => words.extend(word.take().map(os_string)),
            _ => word.get_or_insert_default().push(byte),
        }
    }
    words.extend(word.map(os_string));
    words
}

#[cfg(test)]
mod tests {
    #[test]
    fn quotes_and_backslashes_hold_a_word_together() {
        let mut text = &b" \"a b\" '' c\\ d \"e\\\"\nf\"'g'\r\nnext"[..];
        assert_eq!(super::take_line(&mut text), ["a b", "", "c d", "e\"\nfg"]);
        assert_eq!(text, b"next");
    }
}
