// Stands in for `taskkill /f /t /pid N …`, since Wine's has no /t.
#include <stdlib.h>
#include <windows.h>
#include <tlhelp32.h>

static void end_tree(DWORD pid) {
  HANDLE process = OpenProcess(PROCESS_TERMINATE, FALSE, pid);
  if (!process) return;
  HANDLE all = CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0);
  PROCESSENTRY32 entry = {sizeof entry};
  for (BOOL more = Process32First(all, &entry); more; more = Process32Next(all, &entry))
    if (entry.th32ParentProcessID == pid && entry.th32ProcessID != GetCurrentProcessId()) end_tree(entry.th32ProcessID);
  TerminateProcess(process, 1);
}

int main(int count, char **words) {
  for (int at = 1; at < count; at++)
    if (atoi(words[at])) end_tree(atoi(words[at]));
}
