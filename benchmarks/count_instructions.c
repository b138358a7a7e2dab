// A qemu plugin that prints how many guest instructions ran. Debian ships no header for plugins.
#include <stdint.h>
#include <stdio.h>

typedef void callback();
extern size_t qemu_plugin_tb_n_insns(void *block);
extern void qemu_plugin_register_vcpu_tb_exec_cb(void *block, callback *, int flags, void *data);
extern void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, callback *);
extern void qemu_plugin_register_atexit_cb(uint64_t id, callback *, void *data);

int qemu_plugin_version = 1;  // that of qemu 7
static unsigned long long total;

static void ran(unsigned cpu, void *size) { total += (size_t)size; }
static void translated(uint64_t id, void *block) {
  qemu_plugin_register_vcpu_tb_exec_cb(block, ran, 0, (void *)qemu_plugin_tb_n_insns(block));
}
static void finished(uint64_t id, void *data) { printf("%llu\n", total), fflush(stdout); }

int qemu_plugin_install(uint64_t id, void *info, int count, char **arguments) {
  qemu_plugin_register_vcpu_tb_trans_cb(id, translated);
  qemu_plugin_register_atexit_cb(id, finished, NULL);
  return 0;
}
