//! Prints the milliseconds in the duration on standard input.

use std::{error::Error, io, process::ExitCode};

fn read() -> Result<u64, Box<dyn Error>> {
    Ok(durations::parse(&io::read_to_string(io::stdin())?)?)
}

fn main() -> ExitCode {
    match read() {
        Ok(millis) => println!("{millis}"),
        Err(error) => {
            eprintln!("millis: {error}");
            return ExitCode::from(2);
        }
    }
    ExitCode::SUCCESS
}
