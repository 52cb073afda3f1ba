-- returns  the file grants of the jobs that have not finished

return redis.call('HVALS', key('open-grants'))
