-- Heartbeats and tidying. This follows jobs.lua and batches.lua.

function store.beat(worker, queue, warm, seconds)
    call('ZREM', key('heartbeats'), table.concat({queue, 1 - warm, worker}, ' '))
    call('ZADD', key('heartbeats'), now + seconds, table.concat({queue, warm, worker}, ' '))
    call('ZADD', key('attended'), now, queue)
end

-- A row for each queue: its name, then the fields of QueueState.
function store.queues()
    local running, workers, warm_workers, rows = {}, {}, {}, {}
    for _, id in ipairs(call('ZRANGE', key('leases'), 0, -1)) do
        local queue = call('HGET', key('job', id), 'queue')
        running[queue] = (running[queue] or 0) + 1
    end
    for _, heartbeat in ipairs(call('ZRANGEBYSCORE', key('heartbeats'), now, '+inf')) do
        local queue, warm = heartbeat:match('(%S+) (%d)')
        workers[queue] = (workers[queue] or 0) + 1
        warm_workers[queue] = (warm_workers[queue] or 0) + warm
    end
    for _, queue in ipairs(call('ZRANGE', key('attended'), 0, -1)) do
        table.insert(rows, {queue, waiting(queue), running[queue] or 0, workers[queue] or 0, warm_workers[queue] or 0,
            tostring(now - call('ZSCORE', key('attended'), queue))})
    end
    return rows
end

function store.add_counts(reporter, serial)
    if tonumber(serial) <= tonumber(call('GET', key('reported', reporter)) or 0) then return end
    call('SET', key('reported', reporter), serial, 'EX', 3600)
    for index = 3, #ARGV, 2 do call('HINCRBYFLOAT', key('counts'), ARGV[index], ARGV[index + 1]) end
end

-- A thousand at a time, since Redis does nothing else meanwhile.
local function older(name, time) return ipairs(call('ZRANGEBYSCORE', key(name), '-inf', time, 'LIMIT', 0, 1000)) end

-- Returns the queues that are left.
function store.tidy()
    for _, id in older('leases', now) do requeue(id, false) end
    for _, entry in older('cached', now - settings.result_seconds) do forget(entry) end
    for _, entry in older('spare', now - settings.result_seconds) do forget(entry) end
    for _, id in older('expiries', now) do store.erase(call('HGET', key('batch', id), 'owner'), id) end
    trim_cache(settings.cache)
    call('ZREMRANGEBYSCORE', key('heartbeats'), '-inf', now)
    for _, row in ipairs(store.queues()) do
        local queue, waiting_jobs, running_jobs, _, _, unattended = unpack(row)
        if waiting_jobs + running_jobs == 0 and tonumber(unattended) > settings.lease_seconds then
            call('ZREM', key('attended'), queue)
            call('HDEL', key('waiting'), queue)
        end
    end
    return call('ZRANGE', key('attended'), 0, -1)
end
