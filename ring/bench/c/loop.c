// The loop of ring/examples/randread, on liburing: loop DEPTH SECONDS nop|cached|direct FILE
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <liburing.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { block_size = 4096 };

static struct io_uring ring;
static int fd;
static uint64_t blocks, state;
static char *buffers;

static double now(void)
{
	struct timespec t;
	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec + t.tv_nsec / 1e9;
}

static inline void prepare(uint64_t buffer)
{
	struct io_uring_sqe *sqe = io_uring_get_sqe(&ring);
	if (blocks == 0) {
		io_uring_prep_nop(sqe);
	} else {
		state = state * 6364136223846793005u + 1442695040888963407u;
		uint64_t block = (unsigned __int128)state * blocks >> 64;
		io_uring_prep_read(sqe, fd, buffers + buffer * block_size, block_size, block * block_size);
	}
	io_uring_sqe_set_data64(sqe, buffer);
}

int main(int argc, char **argv)
{
	if (argc != 5)
		errx(2, "usage: loop DEPTH SECONDS nop|cached|direct FILE");
	int depth = atoi(argv[1]);
	double seconds = atof(argv[2]);
	if (strcmp(argv[3], "nop") != 0) {
		fd = open(argv[4], O_RDONLY | (strcmp(argv[3], "direct") == 0 ? O_DIRECT : 0));
		buffers = mmap(NULL, depth * block_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		off_t size = fd < 0 ? -1 : lseek(fd, 0, SEEK_END);
		if (size < block_size || buffers == MAP_FAILED)
			err(1, "%s", argv[4]);
		blocks = size / block_size;
		state = now() * 1e9;
	}
	int res = io_uring_queue_init(depth, &ring, IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN);
	if (res == -EINVAL)
		res = io_uring_queue_init(depth, &ring, 0);
	if (res < 0)
		errx(1, "io_uring_queue_init: %s", strerror(-res));

	int want = blocks ? block_size : 0;
	uint64_t completed = 0;
	double start = now();
	for (int i = 0; i < depth; i++)
		prepare(i);
	for (unsigned turn = 1; turn % 8 != 0 || now() - start < seconds; turn++) {
		res = io_uring_submit_and_wait(&ring, 1);
		if (res < 0 && res != -EINTR)
			errx(1, "io_uring_submit_and_wait: %s", strerror(-res));
		struct io_uring_cqe *cqe;
		unsigned head, ready = 0;
		io_uring_for_each_cqe(&ring, head, cqe) {
			if (cqe->res != want)
				errx(1, "a request gave %d, not %d", cqe->res, want);
			prepare(cqe->user_data);
			ready++;
		}
		io_uring_cq_advance(&ring, ready);
		completed += ready;
	}
	printf("%.0f requests/s\n", completed / (now() - start));
}
