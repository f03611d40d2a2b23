//! The lines of a terminal, and its cursor.

/// The maximum distance of the cursor from the end of its line.
const MAX_PADDING_COLUMNS: usize = 256;
/// These two limits bound the cost of one sequence, so that the total time is linear.
const MAX_OPEN_LINES: usize = 64;
const MAX_REOPENED_LINE_BYTES: usize = 1024;

/// While the cursor is at the end, which is the usual case, text is appended to `committed`. Moving
/// the cursor opens the last lines for editing, until a line feed moves past the last one.
pub(super) struct Screen {
    /// While any line is open, this is empty or ends in a line feed.
    committed: String,
    open_lines: Vec<Vec<char>>,
    /// The cursor's index in `open_lines`.
    row: usize,
    column: usize,
}

impl Screen {
    pub fn with_capacity(bytes: usize) -> Self {
        Self {
            committed: String::with_capacity(bytes),
            open_lines: Vec::new(),
            row: 0,
            column: 0,
        }
    }

    pub fn into_text(mut self) -> String {
        self.commit_open_lines();
        self.committed
    }

    pub fn write(&mut self, text: &str) {
        let mut characters = text.chars();
        while !self.open_lines.is_empty() {
            match characters.next() {
                Some('\n') => self.feed_line(),
                Some(character) => self.write_character(character),
                None => return,
            }
        }
        self.committed.push_str(characters.as_str());
    }

    /// `get_column` maps the current column to the new one.
    pub fn move_to_column(&mut self, get_column: impl FnOnce(usize) -> usize) {
        self.open_last_line();
        self.column = get_column(self.column);
    }

    pub fn move_up(&mut self, line_count: usize) {
        self.open_last_line();
        while self.row < line_count && self.reopen_line_above() {}
        self.row = self.row.saturating_sub(line_count);
    }

    pub fn move_down(&mut self, line_count: usize) {
        self.row = (self.row + line_count).min(self.open_lines.len().saturating_sub(1));
    }

    pub fn start_new_line(&mut self) {
        self.commit_open_lines();
        if !self.committed.is_empty() && !self.committed.ends_with('\n') {
            self.committed.push('\n');
        }
    }

    pub fn erase_rest_of_line(&mut self) {
        if let Some(line) = self.open_lines.get_mut(self.row) {
            line.truncate(self.column);
        }
    }

    pub fn erase_start_of_line(&mut self) {
        self.open_last_line();
        let line = &mut self.open_lines[self.row];
        let end = line.len().min(self.column + 1);
        line[end.saturating_sub(MAX_REOPENED_LINE_BYTES)..end].fill(' ');
    }

    pub fn erase_line(&mut self) {
        self.open_last_line();
        self.open_lines[self.row].clear();
    }

    pub fn erase_rest_of_screen(&mut self) {
        self.erase_rest_of_line();
        self.open_lines.truncate(self.row + 1);
    }

    fn write_character(&mut self, character: char) {
        let line = &mut self.open_lines[self.row];
        if self.column >= line.len() {
            self.column = self.column.min(line.len() + MAX_PADDING_COLUMNS);
            line.resize(self.column + 1, ' ');
        }
        line[self.column] = character;
        self.column += 1;
    }

    fn feed_line(&mut self) {
        self.row += 1;
        self.column = 0;
        if self.row == self.open_lines.len() {
            self.commit_open_lines();
            self.committed.push('\n');
        }
    }

    fn open_last_line(&mut self) {
        if self.open_lines.is_empty() {
            let start = self.committed.rfind('\n').map_or(0, |index| index + 1);
            let line: Vec<char> = self.committed.drain(start..).collect();
            self.row = 0;
            self.column = line.len();
            self.open_lines.push(line);
        }
    }

    fn reopen_line_above(&mut self) -> bool {
        let Some(above) = self.committed.strip_suffix('\n') else {
            return false;
        };
        let last_bytes = above.bytes().rev().take(MAX_REOPENED_LINE_BYTES);
        let len = last_bytes.take_while(|&byte| byte != b'\n').count();
        if len == MAX_REOPENED_LINE_BYTES || self.open_lines.len() == MAX_OPEN_LINES {
            return false;
        }
        let start = above.len() - len;
        self.open_lines.insert(0, above[start..].chars().collect());
        self.committed.truncate(start);
        self.row += 1;
        true
    }

    /// Appends the open lines to `committed`, without trailing spaces.
    fn commit_open_lines(&mut self) {
        for (index, line) in self.open_lines.drain(..).enumerate() {
            if index > 0 {
                self.committed.push('\n');
            }
            let len = line.iter().rposition(|&character| character != ' ');
            self.committed
                .extend(&line[..len.map_or(0, |last| last + 1)]);
        }
        self.row = 0;
    }
}
