package record

import (
	"encoding/binary"
	"hash/crc32"
	"math"
)

// Murmur2Partition is where the Java client puts a key among a positive number of partitions.
// Java hashes the empty key like any other, so the caller spreads only records whose key is nil.
func Murmur2Partition(key []byte, partitions int32) int32 {
	return int32(murmur2(key)&math.MaxInt32) % partitions
}

// CRC32Partition is where librdkafka's default partitioner, consistent_random, puts a key among a
// positive number of partitions. librdkafka spreads records with an empty key as it does those with
// none, so to match it the caller spreads both. Here they get partition 0.
func CRC32Partition(key []byte, partitions int32) int32 {
	return int32(int64(crc32.ChecksumIEEE(key)) % int64(partitions))
}

// murmur2 is the 32-bit MurmurHash2 with Kafka's seed.
func murmur2(data []byte) uint32 {
	const seed, mix = 0x9747b28c, 0x5bd1e995
	hash := seed ^ uint32(len(data))
	for ; len(data) >= 4; data = data[4:] {
		word := binary.LittleEndian.Uint32(data) * mix
		hash = (hash * mix) ^ ((word ^ word>>24) * mix)
	}
	if len(data) > 0 {
		var tail [4]byte
		copy(tail[:], data)
		hash = (hash ^ binary.LittleEndian.Uint32(tail[:])) * mix
	}
	hash = (hash ^ hash>>13) * mix
	return hash ^ hash>>15
}
