package syntax

import (
	"iter"
	"strings"
)

// Token is a word, a literal, a symbol, a hint or a stray character, for tools
// that read text which need not parse.
type Token struct {
	Position
	// Text is as it was written, from the byte Start of the whole text.
	Text  string
	Start int
	// Word is a keyword or a name, in lower case and without backticks. It is empty for any other token.
	Word string
	// IsName is set for a Word that is quoted, or is not reserved.
	IsName bool
}

// End returns the byte after the token.
func (t Token) End() int { return t.Start + len(t.Text) }

// IsComment reports whether the token is a hint, or a comment that is never closed. Others are not tokens.
func (t Token) IsComment() bool {
	return strings.HasPrefix(t.Text, "--") || strings.HasPrefix(t.Text, "/*")
}

// Tokens cuts text as Parse does. A string, a quoted name or a comment that is
// never closed is one token, which takes the rest of the text.
func Tokens(text string) iter.Seq[Token] {
	return func(yield func(Token) bool) {
		l := newLexer(text)
		for t := l.next(); t.kind != tokenEnd; t = l.next() {
			out := Token{Position: t.Position, Text: text[t.start:t.end], Start: t.start, IsName: t.isName()}
			if t.kind == tokenWord || t.kind == tokenQuoted {
				out.Word = t.text
			}
			if !yield(out) {
				return
			}
		}
	}
}
