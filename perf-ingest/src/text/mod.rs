use crate::*;
pub(crate) fn read(
    _: Box<dyn std::io::BufRead + '_>,
    _: &Options,
    _: &dyn Binaries,
    _: Sink<'_>,
) -> Result<Recording, Error> {
    Err(Error::NotARecording)
}
