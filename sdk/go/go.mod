module pintle.dev/pintle

go 1.26
