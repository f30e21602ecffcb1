-- Taking turns. A round is a list of members in turn order, and beside it a hash of the ticks that each has spent.

local call = redis.call

local function spending(round) return round .. ':spent' end
local function spent_by(round, member) return tonumber(call('HGET', spending(round), member)) end

-- The first of those that have spent least, and how much. Nothing if the round is empty.
local function next_in(round)
    local first, least
    for _, member in ipairs(call('LRANGE', round, 0, -1)) do
        local spent = spent_by(round, member)
        if not first or spent < least then first, least = member, spent end
    end
    return first, least
end

-- True if the round was empty.
local function join(round, member)
    local _, least = next_in(round)
    call('HSET', spending(round), member, least or 0)
    return call('RPUSH', round, member) == 1
end

-- True if the round is now empty.
local function leave(round, member)
    call('LREM', round, 1, member)
    call('HDEL', spending(round), member)
    return call('EXISTS', round) == 0
end

local function go_last(round, member)
    if call('LREM', round, 1, member) == 1 then call('RPUSH', round, member) end
end

local function spend_tick(round, member)
    if call('HEXISTS', spending(round), member) == 1 then call('HINCRBY', spending(round), member, 1) end
end

