//! Lines that hang under one another.

pub struct Node {
    pub text: String,
    pub children: Vec<Node>,
}

impl From<String> for Node {
    fn from(text: String) -> Self {
        Self { text, children: Vec::new() }
    }
}

impl Node {
    pub fn lines(&self) -> Vec<String> {
        let mut lines = vec![self.text.clone()];
        for (index, child) in self.children.iter().enumerate() {
            let (first, rest) =
                if index + 1 == self.children.len() { ("└─ ", "   ") } else { ("├─ ", "│  ") };
            let indents = std::iter::once(first).chain(std::iter::repeat(rest));
            lines.extend(indents.zip(child.lines()).map(|(indent, line)| format!("{indent}{line}")));
        }
        lines
    }
}
