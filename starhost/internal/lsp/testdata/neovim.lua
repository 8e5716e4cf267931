-- Edits a file through the language server that init.lua configures. An error makes Neovim exit with status 1.
local timeout_ms = 60000

local function wait_until(description, predicate)
  assert(vim.wait(timeout_ms, predicate, 10), "timeout waiting for " .. description)
end

local function expect_equal(actual, expected)
  assert(vim.deep_equal(actual, expected), ("got %s, expected %s"):format(vim.inspect(actual), vim.inspect(expected)))
end

local function get_line(index)
  return vim.api.nvim_buf_get_lines(0, index, index + 1, true)[1]
end

vim.cmd.edit(".vis/extensions/main.star")
wait_until("a diagnostic", function() return #vim.diagnostic.get(0) == 1 end)
local client = vim.lsp.get_clients({ name = "starhost" })[1]
local diagnostic = vim.diagnostic.get(0)[1]
expect_equal(get_line(diagnostic.lnum):sub(diagnostic.col + 1, diagnostic.end_col), "read_txt")

local function request_at_cursor(method)
  local response = assert(client:request_sync(method, vim.lsp.util.make_position_params(0, client.offset_encoding), timeout_ms, 0))
  return assert(response.result, vim.inspect(response))
end

vim.api.nvim_win_set_cursor(0, { diagnostic.lnum + 1, diagnostic.col })
local labels = vim.tbl_map(function(item) return item.label end, request_at_cursor("textDocument/completion").items)
assert(vim.list_contains(labels, "read_text"), vim.inspect(labels))

vim.lsp.buf.code_action({ apply = true })
wait_until("the quick fix", function() return #vim.diagnostic.get(0) == 0 end)
expect_equal(get_line(1), '    return "é😀"+vis.fs.read_text(path)')

vim.api.nvim_win_set_cursor(0, { diagnostic.lnum + 1, diagnostic.col })
expect_equal(vim.split(request_at_cursor("textDocument/hover").contents.value, "\n")[2], "vis.fs.read_text(path: str) -> str")

vim.lsp.buf.format({ timeout_ms = timeout_ms })
expect_equal(get_line(1), '    return "é😀" + vis.fs.read_text(path)')

client:stop()
wait_until("the server's exit", function() return vim.lsp.get_client_by_id(client.id) == nil end)
io.stdout:write("passed\n")
