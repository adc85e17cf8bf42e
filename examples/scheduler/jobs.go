package main

import (
	"errors"
	"hash/crc32"
	"slices"
	"time"
)

//go:generate go tool syncgen

const shardCount = 8

func shardOf(job string) int { return int(crc32.ChecksumIEEE([]byte(job)) % shardCount) }

// errFenced tells a worker that its shard has gone to another.
var errFenced = errors.New("the shard has a newer owner")

// Jobs holds the delayed jobs, by shard.
//
//syncgen:state
type Jobs struct {
	Shards map[int]Shard
}

// A Shard is the jobs that one worker at a time fires.
type Shard struct {
	// Token is the highest fencing token that a worker has shown.
	Token uint64
	// Queue has the earliest job first.
	Queue []Job
}

// A Job is something to do at a time.
type Job struct {
	Name string
	Due  time.Time
}

// Add schedules a job.
//
//syncgen:update
func (j *Jobs) Add(shard int, job Job) {
	s := j.Shards[shard]
	i, _ := slices.BinarySearchFunc(s.Queue, job.Due, func(j Job, due time.Time) int { return j.Due.Compare(due) })
	s.Queue = slices.Insert(s.Queue, i, job)
	j.Shards[shard] = s
}

// Done removes a job that has been fired. It refuses a worker that has been overtaken.
//
//syncgen:update
func (j *Jobs) Done(shard int, token uint64, job Job) error {
	s := j.Shards[shard]
	if token < s.Token {
		return errFenced
	}
	s.Token = token
	s.Queue = slices.DeleteFunc(s.Queue, func(j Job) bool { return j.Name == job.Name && j.Due.Equal(job.Due) })
	j.Shards[shard] = s
	return nil
}

// Next returns a shard's earliest job, or the zero Job.
//
//syncgen:read
func (j *Jobs) Next(shard int) Job {
	if queue := j.Shards[shard].Queue; len(queue) > 0 {
		return queue[0]
	}
	return Job{}
}
