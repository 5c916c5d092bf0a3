//! How unlike a name a value is. Entropy cannot tell a short key from a long identifier, so two
//! ways to spell the value are compared: as words and numbers, and as characters drawn by lot.

/// What each letter costs after two others, as `benches/letters.py` writes it. Costs are half bits.
const LETTERS: &[u8] = include_bytes!("letters.txt");
/// The edge of a word, and a to z.
const SYMBOLS: usize = 27;
/// A row has a line end, which a checkout on Windows may have made longer.
const ROW: usize = LETTERS.len() / (SYMBOLS * SYMBOLS);
const NEW_WORD: i32 = 6;
const NEW_NUMBER: i32 = 9;
const DIGIT: i32 = 8;
/// For the second of two equal letters, as in `yyyyMMdd`.
const DOUBLED: i32 = 8;
/// For a character that goes on with a row such as `abc` or `000`.
const IN_A_ROW: i32 = 2;

/// How many bits more it takes to spell `value` as words and numbers than to draw it by lot.
/// Names are mostly below zero, and a random value gains two to four bits with each character.
pub fn oddness(value: &[u8]) -> i32 {
    let has = |class: fn(&u8) -> bool| value.iter().any(class);
    let by_lot = if has(u8::is_ascii_lowercase) && has(u8::is_ascii_uppercase) {
        12
    } else {
        10
    };
    let parts = value.split(|byte| !byte.is_ascii_alphanumeric());
    parts
        .map(|part| cost(part) - by_lot * part.len() as i32)
        .sum::<i32>()
        / 2
}

/// `part` is letters and digits.
fn cost(part: &[u8]) -> i32 {
    let mut total = 0;
    let mut context = [0, 0];
    for (at, &byte) in part.iter().enumerate() {
        let back = |steps: usize| at.checked_sub(steps).map_or(0, |at| part[at]);
        let starts_word = byte.is_ascii_uppercase()
            && (back(1).is_ascii_lowercase()
                || part.get(at + 1).is_some_and(u8::is_ascii_lowercase));
        let mut cost = 0;
        if context[1] != 0 && (starts_word || byte.is_ascii_digit()) {
            cost += letter_cost(context, 0);
            context = [0, 0];
        }
        if byte.is_ascii_digit() {
            cost += DIGIT
                + if back(1).is_ascii_digit() {
                    0
                } else {
                    NEW_NUMBER
                };
        } else {
            let letter = usize::from(byte.to_ascii_lowercase() - b'a') + 1;
            cost += letter_cost(context, letter)
                + if context[1] == 0 && at > 0 {
                    NEW_WORD
                } else {
                    0
                };
            context = [context[1], letter];
        }
        let step = byte.wrapping_sub(back(1));
        total += match step {
            0 | 1 if step == back(1).wrapping_sub(back(2)) => IN_A_ROW,
            0 => cost.min(DOUBLED),
            _ => cost,
        };
    }
    total
        + if context[1] == 0 {
            0
        } else {
            letter_cost(context, 0)
        }
}

fn letter_cost([first, second]: [usize; 2], next: usize) -> i32 {
    i32::from(match LETTERS[(first * SYMBOLS + second) * ROW + next] {
        digit @ b'0'..=b'9' => digit - b'0',
        letter => letter - b'a' + 10,
    })
}
