// Command empty does nothing. The suite tries the race detector on it.
package main

func main() {}
