package sections

import (
	"encoding/binary"
	"time"
)

// EncodeInts encodes an array of int.
func EncodeInts(numbers []int32) []byte { return encodeArray(codeInt, numbers) }

// EncodeLongs encodes an array of long.
func EncodeLongs(numbers []int64) []byte { return encodeArray(codeLong, numbers) }

// EncodeTimestamps encodes an array of timestamp.
func EncodeTimestamps(times []time.Time) []byte {
	millis := make([]int64, len(times))
	for i, t := range times {
		millis[i] = t.UnixMilli()
	}
	return encodeArray(codeTimestamp, millis)
}

func encodeArray[T int32 | int64](element byte, numbers []T) []byte {
	data := append(binary.BigEndian.AppendUint32(nil, uint32(len(numbers))), element)
	data, _ = binary.Append(data, binary.BigEndian, numbers) // it takes any slice of integers
	return sized(codeArray32, data)
}
