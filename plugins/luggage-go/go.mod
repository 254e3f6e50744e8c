module luggage

go 1.26

require pintle.dev/pintle v0.0.0

replace pintle.dev/pintle => ../../sdk/go
